#include "cli/output.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <print>
#include <ranges>

#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"

namespace penstock {
namespace {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::vector<std::string>>;

void PrintJson(const Json& json) { std::println("{}", json.dump(-1, ' ', false, Json::error_handler_t::replace)); }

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

Wait LongestWait(const Waits& waits) {
  const std::array each = {Wait{"source", waits.source_seconds},
                           Wait{"encoding", std::max(0.0, waits.encoding_seconds)},
                           Wait{"destination", waits.destination_seconds}};
  Wait longest = std::ranges::max(each, {}, &Wait::share);
  longest.share /= std::max(1e-9, each[0].share + each[1].share + each[2].share);
  return longest;
}

// All of the job's tables as one.
TableReport Total(const Report& report) {
  TableReport total = report.several ? TableReport{.skipped = true} : report.tables.front();
  if (report.several) {
    for (const TableReport& table : report.tables) {
      total.skipped &= table.skipped;
      total.rows += table.rows;
      total.bytes += table.bytes;
      total.files += table.files;
      total.partitions += table.partitions;
      total.changes += table.changes;
      for (const std::string& warning : table.warnings) total.warnings.push_back(table.plan.name + ": " + warning);
    }
    total.plan.name = FormatCount(std::ranges::count(report.tables, false, &TableReport::skipped), "table");
  }
  total.warnings.insert_range(total.warnings.begin(), report.warnings);
  return total;
}

std::string DescribeReading(const Report& report, const TableReport& table) {
  return Formatted("{}{}on {}; {}", table.plan.method, table.plan.method.empty() ? "" : ", ",
                   FormatCount(report.connections, "connection"), report.moment);
}

std::string DescribeWriting(const TableReport& report) {
  const std::string bytes = FormatBytes(static_cast<double>(report.bytes));
  if (report.table.empty() || report.files > 0) {
    return Formatted("{} in {}{}{}", bytes, FormatCount(report.files, "file"),
                     report.partitions > 0 ? ", " + FormatCount(report.partitions, "partition") : "",
                     report.table.empty() ? "" : ", to " + Printable(report.table));
  }
  const std::string table = Formatted("{} to {}", bytes, Printable(report.table));
  if (!report.merged) return table;
  return Formatted("{}: {} inserted, {} updated", table, FormatCount(report.merged->inserted),
                   FormatCount(report.merged->updated));
}

Json TableJson(const TableReport& report) {
  Json json = {{"rows", report.rows},         {"bytes", report.bytes},
               {"files", report.files},       {"partitions", report.partitions},
               {"warnings", report.warnings}, {"skipped", report.skipped}};
  if (!report.plan.name.empty()) json["source"] = report.plan.name;
  if (report.skipped) return json;
  json.update(
      {{"rounded", report.changes.rounded}, {"nulled", report.changes.nulled}, {"clamped", report.changes.clamped}});
  if (report.plan.splits.empty()) return json;
  json.update({{"method", report.plan.method},
               {"splits", report.plan.splits.size()},
               {"columns", ColumnsJson(report.plan.schema)}});
  if (!report.table.empty()) json["table"] = report.table;
  if (report.merged) json.update({{"inserted", report.merged->inserted}, {"updated", report.merged->updated}});
  return json;
}

Json ReportJson(const Arguments& arguments, const Report& report, const TableReport& total, double seconds) {
  Json json = TableJson(total);
  json.update({{"seconds", seconds}, {"dry_run", arguments.dry_run}, {"rejected", report.rejected}});
  if (!total.skipped) json.update({{"moment", report.moment}, {"connections", report.connections}});
  if (!total.skipped && !arguments.dry_run) json["waited_for"] = LongestWait(report.waits).what;
  if (!report.several) return json;
  for (const TableReport& table : report.tables) json["tables"].push_back(TableJson(table));
  return json;
}

void PrintPlan(const Arguments& arguments, const Report& report) {
  for (bool first = true; const TableReport& table : report.tables) {
    if (table.skipped) continue;
    const ReadPlan& plan = table.plan;
    std::println("{}Would copy {}{} to {} (mode {}).", std::exchange(first, false) ? "" : "\n", Printable(plan.name),
                 plan.estimated_rows ? ", about " + FormatCount(*plan.estimated_rows, "row") + "," : "",
                 Printable(HidePasswords(arguments.destination)), arguments.mode);
    std::println("It would be read {}.", DescribeReading(report, table));
    std::println("{}: {}\n",
                 plan.splits.size() == 1 ? "Statement" : Formatted("First of {} statements", plan.splits.size()),
                 Printable(plan.splits.front().statement));
    PrintColumns(plan.schema, report.partition_by);
  }
}

void PrintSummary(const Arguments& arguments, const Report& report, const TableReport& total, double seconds) {
  const Wait wait = LongestWait(report.waits);
  std::println(stderr, "Copied {} from {} to {} in {:.2f} s.", FormatCount(total.rows, "row"),
               Printable(total.plan.name), Printable(HidePasswords(arguments.destination)), seconds);
  for (const TableReport& table : report.tables) {
    const std::string which =
        report.several ? Formatted("{} of {}: ", FormatCount(table.rows, "row"), Printable(table.plan.name)) : "";
    if (table.skipped) {
      std::println(stderr, "  skipped {}, which has this run already", Printable(table.plan.name));
    } else {
      std::println(stderr, "  wrote   {}{}", which, DescribeWriting(table));
    }
  }
  std::println(stderr, "  read    {}", DescribeReading(report, total));
  std::println(stderr, "  waited  mostly for {}{} ({:.0f}% of the time)", wait.what == "encoding" ? "" : "the ",
               wait.what, wait.share * 100);
}

}  // namespace

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
  return text;
}

void PrintCopyReport(const Arguments& arguments, const Report& report, double seconds) {
  const TableReport total = Total(report);
  for (const std::string& warning : total.warnings) std::println(stderr, "penstock: warning: {}", Printable(warning));
  if (arguments.json) PrintJson(ReportJson(arguments, report, total, seconds));
  if (total.skipped) {
    if (!arguments.quiet)
      std::println(stderr, "Nothing to do: run {} is already committed.", Excerpt(arguments.run_id));
  } else if (arguments.dry_run) {
    if (!arguments.json) PrintPlan(arguments, report);
  } else if (!arguments.quiet) {
    PrintSummary(arguments, report, total, seconds);
  }
}

void PrintSchemas(const Arguments& arguments, const Report& report) {
  Json tables = Json::array();
  for (const TableReport& table : report.tables) {
    const Schema& schema = table.plan.schema;
    if (!arguments.json && report.several) std::println("{}{}", tables.empty() ? "" : "\n", Printable(table.plan.name));
    if (!arguments.json) PrintColumns(schema, table.partition_by);
    tables.push_back({{"columns", ColumnsJson(schema)},
                      {"key", schema.key},
                      {"partition_by", table.partition_by},
                      {"dialect", schema.dialect}});
    if (report.several) tables.back()["source"] = table.plan.name;
  }
  if (arguments.json) PrintJson(report.several ? Json{{"tables", tables}} : tables.front());
}

void PrintStatements(const Arguments& arguments, const std::vector<std::string>& statements) {
  if (arguments.json) return PrintJson({{"statements", statements}});
  std::println("{};", Join(statements, ";\n\n"));
}

void PrintFile(const Arguments& arguments, const std::string& key, const std::string& text) {
  if (arguments.json) return PrintJson({{key, text}});
  std::print("{}", text);
}

void PrintTableWarnings(const Report& report) {
  for (const TableReport& table : report.tables) {
    for (const std::string& warning : table.warnings)
      std::println(stderr, "penstock: warning: {}",
                   Printable((report.several ? table.plan.name + ": " : "") + warning));
  }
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

std::string DescribeError(const Error& error) {
  std::string text;
  for (const std::string& context : error.context() | std::views::reverse) text += context + ": ";
  return text + error.what();
}

void PrintError(const Error& error) {
  std::string text = "penstock: error: " + Printable(DescribeError(error)) + '\n';
  if (!error.hint().empty()) text += "  hint: " + Printable(error.hint()) + '\n';
  std::fputs(text.c_str(), stderr);
}

}  // namespace penstock
