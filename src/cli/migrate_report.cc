#include "cli/migrate_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <print>
#include <ranges>

#include "cli/output.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using Json = nlohmann::ordered_json;

struct MovedSums {
  int64_t partitions = 0;
  int64_t dropped = 0;
  int64_t files = 0;
  int64_t bytes = 0;
  int64_t removed = 0;

  void Add(const MigratedTable& table) {
    for (const MigratedTable::Part& part : table.parts) {
      if (!part.name.empty()) ++(part.action == "drop" ? dropped : partitions);
      files += part.files;
      bytes += part.bytes;
      removed += part.removed_files;
    }
  }
};

MovedSums SumsOf(std::span<const MigratedTable> tables) {
  MovedSums sums;
  for (const MigratedTable& table : tables) sums.Add(table);
  return sums;
}

std::string OutcomeOf(const MigratedTable& table) {
  if (!table.errors.empty()) return "failed";
  if (table.created) return "created";
  return table.altered || !table.parts.empty() ? "updated" : "unchanged";
}

Json MigratedJson(const MigratedTable& table, bool lists) {
  const MovedSums sums = SumsOf({&table, 1});
  Json json = {{"table", table.source},
               {"to", table.target},
               {"kind", table.view ? "view" : "table"},
               {"outcome", OutcomeOf(table)},
               {"partitions", sums.partitions},
               {"unchanged_partitions", table.unchanged_partitions},
               {"dropped_partitions", sums.dropped},
               {"files", sums.files},
               {"bytes", sums.bytes},
               {"removed_files", sums.removed},
               {"notes", table.notes},
               {"errors", Json::array()}};
  for (const Error& error : table.errors)
    json["errors"].push_back({{"message", DescribeError(error)}, {"hint", error.hint()}});
  if (!lists) return json;
  json["changes"] = Json::array();
  for (const MigratedTable::Part& part : table.parts)
    json["changes"].push_back(
        {{"action", part.action}, {"partition", part.name}, {"files", part.files}, {"bytes", part.bytes}});
  return json;
}

void PrintOutcomes(const std::vector<MigratedTable>& tables, bool lists) {
  std::vector<std::vector<std::string>> rows = {
      {"TABLE", "OUTCOME", "PARTITIONS", "UNCHANGED", "FILES", "SIZE", "REMOVED"}};
  const auto size = [](int64_t bytes) { return FormatBytes(static_cast<double>(bytes)); };
  for (const MigratedTable& table : tables) {
    const std::string name = table.source + (table.target == table.source ? "" : " as " + table.target);
    const MovedSums sums = SumsOf({&table, 1});
    if (table.view) {
      rows.push_back({name + " (view)", OutcomeOf(table)});
      continue;
    }
    rows.push_back({name, OutcomeOf(table), FormatCount(sums.partitions + sums.dropped),
                    FormatCount(table.unchanged_partitions), FormatCount(sums.files), size(sums.bytes),
                    FormatCount(sums.removed)});
    for (const MigratedTable::Part& part : table.parts) {
      if (!part.name.empty() && (lists || part.action == "drop"))
        rows.push_back({"  " + part.name, std::string(part.action), "", "", FormatCount(part.files), size(part.bytes),
                        FormatCount(part.removed_files)});
    }
  }
  PrintTable(rows, 2);
  for (const MigratedTable& table : tables) {
    for (const std::string& note : table.notes) std::println("{}: {}", Printable(table.source), Printable(note));
  }
}

void PrintFailures(const MigratedTable& table) {
  constexpr size_t kMostShown = 5;
  for (Error error : table.errors | std::views::take(kMostShown))
    PrintError(std::move(error).WithContext(table.source));
  if (table.errors.size() <= kMostShown) return;
  PrintError(Error(ErrorKind::kIo,
                   Formatted("{} more failed; --json lists them", FormatCount(std::ssize(table.errors) - kMostShown)))
                 .WithContext(table.source));
}

}  // namespace

void PrintMigration(const Arguments& arguments, const std::vector<MigratedTable>& tables, double seconds) {
  const bool lists = arguments.dry_run || arguments.sync.verbose;
  const MovedSums sums = SumsOf(tables);
  const int64_t failed = std::ranges::count(tables, "failed", OutcomeOf);
  std::vector<std::string> warnings;
  for (const MigratedTable& table : tables) {
    for (const std::string& warning : table.warnings) warnings.push_back(table.source + ": " + warning);
  }
  if (arguments.json) {
    Json json = {
        {"files", sums.files}, {"bytes", sums.bytes},  {"partitions", sums.partitions}, {"failed", failed},
        {"seconds", seconds},  {"warnings", warnings}, {"dry_run", arguments.dry_run},  {"tables", Json::array()}};
    for (const MigratedTable& table : tables) json["tables"].push_back(MigratedJson(table, lists));
    std::println("{}", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else if ((!arguments.quiet || lists) && !tables.empty()) {
    PrintOutcomes(tables, lists);
  }
  std::fflush(stdout);
  for (const std::string& warning : warnings) std::println(stderr, "penstock: warning: {}", Printable(warning));
  for (const MigratedTable& table : tables) PrintFailures(table);
  if (!arguments.quiet) {
    std::println(stderr, "{} {} ({}) in {} of {}{}.", arguments.dry_run ? "Would move" : "Moved",
                 FormatCount(sums.files, "file"), FormatBytes(static_cast<double>(sums.bytes)),
                 FormatCount(sums.partitions, "partition"), FormatCount(std::ssize(tables), "table"),
                 arguments.dry_run ? "" : Formatted(", in {:.2f} s", seconds));
  }
  if (failed == 0) return;
  throw Error(ErrorKind::kIo, Formatted("{} of {} {}", FormatCount(failed), FormatCount(std::ssize(tables), "table"),
                                        arguments.dry_run ? "would fail" : "failed"))
      .WithHint("a rerun moves only what is missing; --exclude leaves a table out");
}

}  // namespace penstock
