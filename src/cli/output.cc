#include "cli/output.h"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>
#include <print>
#include <ranges>

#include "core/text.h"
#include "core/url.h"

namespace penstock {
namespace {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::vector<std::string>>;

void PrintJson(const Json& json) { std::println("{}", json.dump(-1, ' ', false, Json::error_handler_t::replace)); }

// Names come from databases and directories, and must not be able to steer the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
  return text;
}

// The first row is the heading. Columns from `first_right` on are aligned to the right.
void PrintTable(const Rows& rows, size_t first_right) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], CountCharacters(row[i]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - CountCharacters(row[i]), ' ');
      line += (i < first_right ? Printable(row[i]) + padding : padding + row[i]) + "  ";
    }
    std::println("{}", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void PrintColumns(const Schema& schema, const std::vector<std::string>& partition_by) {
  Rows rows = {{"COLUMN", "TYPE", "SOURCE TYPE", "NOTES"}};
  for (const Column& column : schema.columns) {
    std::vector<std::string> notes;
    if (std::ranges::contains(schema.key, column.name)) notes.emplace_back("key");
    if (column.not_null) notes.emplace_back("not null");
    if (FindName(column.name, partition_by)) notes.emplace_back("partition");
    if (column.typing == Typing::kUnknown) notes.emplace_back("type guessed");
    rows.push_back({column.name, column.type.ToString(), column.source_type, Join(notes, ", ")});
  }
  PrintTable(rows, rows.front().size());
}

Json ColumnsJson(const Schema& schema) { return Json::parse(schema.ToJson())["columns"]; }

struct Wait {
  std::string_view what;
  double share = 0;
};

Wait LongestWait(const Report& report) {
  const std::array waits = {Wait{"source", report.source_seconds}, Wait{"encoding", report.encoding_seconds},
                            Wait{"destination", report.destination_seconds}};
  Wait longest = std::ranges::max(waits, {}, &Wait::share);
  longest.share /= std::max(1e-9, report.source_seconds + report.encoding_seconds + report.destination_seconds);
  return longest;
}

std::string DescribeReading(const Report& report) {
  return std::format("{}, on {}; {}", report.plan.method, FormatCount(report.connections, "connection"),
                     report.plan.moment);
}

std::string DescribeWriting(const Report& report) {
  if (report.table.empty()) {
    return "in " + FormatCount(report.files, "file") +
           (report.partitions > 0 ? ", " + FormatCount(report.partitions, "partition") : "");
  }
  const std::string table = "to " + Printable(report.table);
  if (!report.merged) return table;
  return std::format("{}: {} inserted, {} updated", table, FormatCount(report.merged->inserted),
                     FormatCount(report.merged->updated));
}

Json ReportJson(const Arguments& arguments, const Report& report, double seconds) {
  Json json = {{"rows", report.rows},       {"bytes", report.bytes},
               {"files", report.files},     {"partitions", report.partitions},
               {"seconds", seconds},        {"warnings", report.warnings},
               {"skipped", report.skipped}, {"dry_run", arguments.dry_run}};
  if (report.skipped) return json;
  json.update({{"rounded", report.changes.rounded},
               {"nulled", report.changes.nulled},
               {"clamped", report.changes.clamped},
               {"source", report.plan.name},
               {"method", report.plan.method},
               {"moment", report.plan.moment},
               {"splits", report.plan.splits.size()},
               {"connections", report.connections},
               {"columns", ColumnsJson(report.plan.schema)}});
  if (!report.table.empty()) json["table"] = report.table;
  if (report.merged) json.update({{"inserted", report.merged->inserted}, {"updated", report.merged->updated}});
  if (!arguments.dry_run) json["waited_for"] = LongestWait(report).what;
  return json;
}

void PrintPlan(const Arguments& arguments, const Report& report) {
  const ReadPlan& plan = report.plan;
  std::println("Would copy {}{} to {} (mode {}).", Printable(plan.name),
               plan.estimated_rows ? ", about " + FormatCount(*plan.estimated_rows, "row") + "," : "",
               Printable(HidePasswords(arguments.destination)), arguments.mode);
  std::println("It would be read {}.", DescribeReading(report));
  std::println("{}: {}\n",
               plan.splits.size() == 1 ? "Statement" : std::format("First of {} statements", plan.splits.size()),
               Printable(plan.splits.front().statement));
  PrintColumns(plan.schema, report.partition_by);
}

void PrintSummary(const Arguments& arguments, const Report& report, double seconds) {
  const Wait wait = LongestWait(report);
  std::println(stderr, "Copied {} from {} to {} in {:.2f} s.", FormatCount(report.rows, "row"),
               Printable(report.plan.name), Printable(HidePasswords(arguments.destination)), seconds);
  std::println(stderr, "  wrote   {} {}", FormatBytes(static_cast<double>(report.bytes)), DescribeWriting(report));
  std::println(stderr, "  read    {}", DescribeReading(report));
  std::println(stderr, "  waited  mostly for {}{} ({:.0f}% of the time)", wait.what == "encoding" ? "" : "the ",
               wait.what, wait.share * 100);
}

}  // namespace

void PrintCopyReport(const Arguments& arguments, const Report& report, double seconds) {
  for (const std::string& warning : report.warnings) std::println(stderr, "penstock: warning: {}", Printable(warning));
  if (arguments.json) PrintJson(ReportJson(arguments, report, seconds));
  if (report.skipped) {
    if (!arguments.quiet)
      std::println(stderr, "Nothing to do: run {} is already committed.", Excerpt(arguments.run_id));
  } else if (arguments.dry_run) {
    if (!arguments.json) PrintPlan(arguments, report);
  } else if (!arguments.quiet) {
    PrintSummary(arguments, report, seconds);
  }
}

void PrintSchema(const Arguments& arguments, const Schema& schema, const std::vector<std::string>& partition_by) {
  if (!arguments.json) return PrintColumns(schema, partition_by);
  PrintJson({{"columns", ColumnsJson(schema)}, {"key", schema.key}, {"partition_by", partition_by}});
}

void PrintListings(const Arguments& arguments, const std::vector<Listing>& listings) {
  Json entries = Json::array();
  Rows rows = {{"NAME", "KIND", "ROWS", "SIZE"}};
  for (const Listing& item : listings) {
    const auto figure = [](const std::optional<int64_t>& number) { return number ? Json(*number) : Json(); };
    entries.push_back(
        {{"name", item.name}, {"kind", item.kind}, {"rows", figure(item.rows)}, {"bytes", figure(item.bytes)}});
    rows.push_back({item.name, item.kind, item.rows ? FormatCount(*item.rows) : "",
                    item.bytes ? FormatBytes(static_cast<double>(*item.bytes)) : ""});
  }
  if (arguments.json) return PrintJson({{"entries", entries}});
  if (std::ranges::none_of(listings, [](const Listing& item) { return item.rows || item.bytes; })) {
    for (auto& row : rows) row.resize(2);
  }
  PrintTable(rows, 2);
}

void PrintError(const Error& error) {
  std::string text = "penstock: error: ";
  for (const std::string& context : error.context() | std::views::reverse) text += Printable(context) + ": ";
  text += Printable(error.what()) + '\n';
  if (!error.hint().empty()) text += "  hint: " + Printable(error.hint()) + '\n';
  std::fputs(text.c_str(), stderr);
}

}  // namespace penstock
