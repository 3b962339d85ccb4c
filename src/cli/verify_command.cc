#include "cli/verify_command.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <print>

#include "address/config.h"
#include "cli/catalogs.h"
#include "cli/job_options.h"
#include "cli/output.h"
#include "cli/places.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "core/formatted.h"
#include "core/text.h"
#include "verify/verify.h"

namespace penstock {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kSides = {"A", "B"};

// What `copy` was told of writing B says how to read it.
Arguments ArgumentsOfB(const Arguments& given) {
  Arguments b;
  b.command = given.command;
  b.where = given.to_where;
  b.from_format = given.format;
  b.from_settings = given.settings;
  b.timezone = given.timezone;
  b.workers = given.workers;
  b.no_snapshot = given.no_snapshot;
  b.memory = given.memory;
  b.ignores_statistics = given.ignores_statistics;
  if (!given.to_table.empty()) b.tables = {given.to_table};
  return b;
}

// Without the engine's word that it was copying.
std::string DescribeUnfit(const Error& error) {
  std::string text = DescribeError(error);
  return text.starts_with("copying ") ? text.substr(std::string_view("copying ").size()) : text;
}

std::string DescribeSample(const Verdict::Sample& sample) {
  const auto& [in_a, in_b] = sample.copies;
  std::vector<std::string> fields;
  bool changed = false;
  for (const auto& [column, values] : sample.fields) {
    changed = !values[0].empty() && !values[1].empty();
    fields.push_back(changed ? Formatted("{} is {} in A and {} in B", column, values[0], values[1])
                             : Formatted("{} = {}{}", column, values[0], values[1]));
  }
  if (changed) return sample.key + ": " + Join(fields, "; ");
  const std::string row = sample.key.empty() ? Join(fields, ", ") : sample.key;
  if (in_a + in_b == 1) return Formatted("{}: only in {}", row, kSides.at(in_b));
  return Formatted("{}: {} in A and {} in B", row, FormatCount(in_a, "time"), in_b);
}

void PrintDifference(const Verdict& verdict) {
  const auto line = [](std::string_view what, const std::string& text) {
    std::println("  {:8} {}", what, Printable(text));
  };
  if (verdict.missing) return std::println("{} is not in B.", Printable(verdict.names[0]));
  std::println("{} differs from {}.", verdict.names[0].empty() ? "A" : Printable(verdict.names[0]),
               Printable(verdict.names[1]));
  for (const size_t side : {0, 1}) {
    if (!verdict.own_columns.at(side).empty())
      line("columns", Formatted("only {} has {}", kSides.at(side), Join(verdict.own_columns.at(side), ", ")));
  }
  if (verdict.unfit) return line("value", DescribeUnfit(*verdict.unfit));
  line("rows", Formatted("{} in A and {} in B", FormatCount(verdict.rows[0]), FormatCount(verdict.rows[1])));
  if (!verdict.rows_differ) return;
  line("found", Formatted("{}{} only in A, {} only in B{}", verdict.counted_all ? "" : "at least ",
                          FormatCount(verdict.own_rows[0]), FormatCount(verdict.own_rows[1]),
                          verdict.key.empty() ? "; --key shows which of them are changed rows"
                                              : Formatted(", {} changed", FormatCount(verdict.changed_rows))));
  if (!verdict.columns.empty()) line("values", "differ in " + Join(verdict.columns, ", "));
  for (const Verdict::Sample& sample : verdict.samples) line("row", DescribeSample(sample));
}

Json VerdictJson(const Verdict& verdict) {
  Json json = {{"a", verdict.names[0]},
               {"b", verdict.names[1]},
               {"same", verdict.same()},
               {"missing", verdict.missing},
               {"columns_only_in_a", verdict.own_columns[0]},
               {"columns_only_in_b", verdict.own_columns[1]}};
  if (verdict.unfit) json["unfit"] = DescribeUnfit(*verdict.unfit);
  if (verdict.unfit || verdict.missing) return json;
  json.update({{"rows_in_a", verdict.rows[0]},
               {"rows_in_b", verdict.rows[1]},
               {"key", verdict.key},
               {"columns", verdict.columns},
               {"only_in_a", verdict.own_rows[0]},
               {"only_in_b", verdict.own_rows[1]},
               {"changed", verdict.changed_rows},
               {"counted_all", verdict.counted_all},
               {"samples", Json::array()}});
  for (const Verdict::Sample& sample : verdict.samples) json["samples"].push_back(DescribeSample(sample));
  return json;
}

void PrintVerdicts(const Arguments& arguments, const std::vector<Verdict>& verdicts,
                   const std::vector<std::string>& warnings, double seconds) {
  const int64_t same = std::ranges::count_if(verdicts, &Verdict::same);
  int64_t rows = 0;
  for (const Verdict& verdict : verdicts) rows += verdict.rows[0];
  if (arguments.json) {
    Json json = {{"same", same == std::ssize(verdicts)},
                 {"rows", rows},
                 {"seconds", seconds},
                 {"warnings", warnings},
                 {"tables", Json::array()}};
    for (const Verdict& verdict : verdicts) json["tables"].push_back(VerdictJson(verdict));
    std::println("{}", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  for (const Verdict& verdict : verdicts) {
    if (!arguments.json && !verdict.same()) PrintDifference(verdict);
  }
  std::fflush(stdout);
  for (const std::string& warning : warnings) std::println(stderr, "penstock: warning: {}", Printable(warning));
  if (arguments.quiet) return;
  const std::string tables = FormatCount(std::ssize(verdicts), "table");
  if (same == std::ssize(verdicts)) {
    std::println(stderr, "Verified {} of {} in {:.2f} s: no difference.", FormatCount(rows, "row"), tables, seconds);
  } else {
    std::println(stderr, "Found differences in {} of {}, in {:.2f} s.", FormatCount(std::ssize(verdicts) - same),
                 tables, seconds);
  }
}

}  // namespace

bool RunVerifyCommand(const Arguments& arguments, const CancelToken& cancel) {
  const Stopwatch running;
  Config config(arguments.config);
  const Address a = ResolveAddress(arguments.source, config);
  const Address b = ResolveAddress(arguments.destination, config);
  if (arguments.source == "-" || arguments.destination == "-")
    throw Error(ErrorKind::kUsage, "verify may read each side more than once, so neither can be a pipe")
        .WithHint("save it to a file");
  Verification verification{JobFor(arguments, a, b), JobFromArguments(ArgumentsOfB(arguments))};
  Stores stores(StoreOptionsFor(config, verification.a.write.memory_bytes, cancel));
  const auto log = std::make_shared<ReadLog>(arguments.max_rejects);
  OpenSource(arguments, a, verification.a, stores, log, cancel);
  verification.b.source = FindDatabase(b, a);
  const std::optional<CatalogPlace> catalog =
      OpenSource(ArgumentsOfB(arguments), b, verification.b, stores, std::make_shared<ReadLog>(), cancel);
  verification.b_has_tables =
      catalog ? catalog->table.empty() && catalog->only_table.empty() : !std::holds_alternative<FilesAddress>(b);

  std::optional<ProgressDisplay> display(std::in_place, arguments.quiet);
  verification.a.read.notify = verification.b.read.notify = display->progress().notify;
  const std::vector<Verdict> verdicts = RunVerification(verification, display->progress(), cancel);
  display.reset();
  PrintVerdicts(arguments, verdicts, log->Warnings(), running.seconds());
  return std::ranges::all_of(verdicts, &Verdict::same);
}

}  // namespace penstock
