#include "cli/schema_command.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "catalog/catalog.h"
#include "cli/create_statements.h"
#include "cli/format_files.h"
#include "cli/formats.h"
#include "cli/job_options.h"
#include "cli/output.h"
#include "cli/schema_file.h"
#include "core/formatted.h"
#include "core/text.h"
#include "engine/engine.h"
#include "lake/file_search.h"

namespace penstock {
namespace {

// Null unless --as names a dialect of SQL.
const Dialect* AskedDialect(const Arguments& arguments) {
  const bool sql = !arguments.as_dialect.empty() && !FormatFileStyle::Named(arguments.as_dialect);
  return sql ? &FindDialect(arguments.as_dialect) : nullptr;
}

// Comes before anything is read.
void CheckOptions(const Arguments& arguments) {
  const Dialect* const dialect = AskedDialect(arguments);
  const bool lake = dialect != nullptr && dialect->lake;
  if (!arguments.settings.empty() && !FormatFileStyle::Named(arguments.as_dialect))
    throw Error(ErrorKind::kUsage, "--delimiter and --terminator are for the format files of --as bcp and bcp-wide");
  if (!arguments.to_table.empty() && dialect == nullptr)
    throw Error(ErrorKind::kUsage, "--to-table names the table in the statements of --as").WithHint("add --as DIALECT");
  if (!arguments.partition_by.empty() && !lake)
    throw Error(ErrorKind::kUsage, "--partition-by is for the statements of --as hive");
}

Report Preview(const Arguments& arguments, Job& job, const CancelToken& cancel) {
  CheckOptions(arguments);
  job.read.workers = 1;
  Report report = PreviewJob(job, cancel);
  for (TableReport& table : report.tables) {
    const Schema& schema = table.plan.schema;
    for (const std::string& name : report.partition_by) {
      const std::string& exact = schema.columns[schema.IndexOf(name)].name;
      if (std::ranges::contains(table.partition_by, exact))
        throw Error(ErrorKind::kUsage, "--partition-by names " + name + " twice");
      table.partition_by.push_back(exact);
    }
  }
  return report;
}

// Unless the user has chosen others, gives the table those of its source's partition columns that it still has.
void KeepPartitions(const Job& job, const std::vector<std::string>& own, TableReport& table) {
  if (!job.write.partition_by.empty()) return;
  const std::vector<std::string> names = table.plan.schema.names();
  for (const std::string& name : own) {
    const auto rename =
        std::ranges::find_if(job.renames, [&](const Rename& r) { return EqualsIgnoringCase(r.from, name); });
    if (const std::optional<size_t> found = FindName(rename == job.renames.end() ? name : rename->to, names))
      table.partition_by.push_back(names[*found]);
  }
}

// `why` follows the word "since".
void WarnOfGuesses(const Arguments& arguments, std::string_view why, TableReport& table) {
  const Schema& schema = table.plan.schema;
  for (const Column& column : schema.columns) {
    if (column.typing != Typing::kUnknown) continue;
    // Its own dialect needs no guess.
    if (const Dialect* const dialect = AskedDialect(arguments);
        dialect != nullptr && column.type.leaf().id == TypeId::kDecimal &&
        dialect->types_for({{column}, {}, schema.dialect}).front() == column.source_type)
      continue;
    table.warnings.push_back(Formatted("column {0} is taken for {1}, since {2}; --cast {0}=TYPE settles it",
                                       column.name, column.type.ToString(), why));
  }
}

// `own` is the format of the files that the report is of, if it is of files.
void ShowFormatFile(const Arguments& arguments, const FormatFileStyle& style, const Report& report, const Format* own) {
  if (report.tables.size() != 1)
    throw Error(ErrorKind::kUsage, "a format file describes one table").WithHint("choose it with --table");
  const TableReport& table = report.tables.front();
  Schema schema = table.plan.schema;
  FormatSettings recorded;
  // Files that are in that format already are described as they are.
  if (own != nullptr && own->name() == style.format) {
    recorded = own->settings();
    std::erase_if(schema.columns,
                  [&](const Column& column) { return std::ranges::contains(table.partition_by, column.name); });
  }
  PrintFile(arguments, "format_file", style.Print(schema, Combine(arguments.settings, recorded)));
}

void Show(const Arguments& arguments, const Report& report, const Format* own = nullptr) {
  if (arguments.as_dialect.empty()) return PrintSchemas(arguments, report);
  if (const std::optional<FormatFileStyle> style = FormatFileStyle::Named(arguments.as_dialect)) {
    ShowFormatFile(arguments, *style, report, own);
  } else {
    PrintStatements(arguments, CreateStatements(report, FindDialect(arguments.as_dialect), arguments.to_table));
  }
  PrintTableWarnings(report);
}

}  // namespace

bool IsScript(const Arguments& arguments, const std::string& path) {
  const auto ends = [&](const char* extension) { return Lower(path).ends_with(extension); };
  std::error_code ignored;
  return !arguments.from_dialect.empty() ||
         (std::ranges::any_of(std::array{".sql", ".hql", ".ddl", ".fmt", ".xml"}, ends) &&
          !std::filesystem::is_directory(path, ignored));
}

void ShowScriptSchema(const Arguments& arguments, const std::string& path, const CancelToken& cancel) {
  CheckOptions(arguments);
  if (!arguments.query.empty() || !arguments.where.empty() || arguments.limit)
    throw Error(ErrorKind::kUsage, "a script gives no rows for --query, --where or --limit to choose from");
  const std::vector<ScriptTable> tables = SchemaFile::Read(path, arguments, cancel).tables;
  Arguments choosing = arguments;
  choosing.all_tables |= arguments.tables.empty() && std::ranges::count(tables, false, &ScriptTable::is_partition) > 1;
  Job job = JobFromArguments(choosing);
  if (!job.selection.expressions.empty())
    throw Error(ErrorKind::kUsage, "only a database can tell the type of an expression in --partition-by");
  job.source = ScriptOpener(tables);
  Report report = Preview(arguments, job, cancel);
  std::set<std::string> said;
  for (TableReport& table : report.tables) {
    std::erase_if(table.warnings, [&](const std::string& warning) { return !said.insert(warning).second; });
    KeepPartitions(job, std::ranges::find(tables, table.plan.table, &ScriptTable::name)->partition_by, table);
    WarnOfGuesses(arguments, "the script does not give its exact type", table);
  }
  Show(arguments, report);
  if (arguments.as_dialect.empty()) PrintTableWarnings(report);
}

void ShowDatabaseSchema(const Arguments& arguments, Job job, const CancelToken& cancel) {
  if (!arguments.from_dialect.empty()) throw Error(ErrorKind::kUsage, "--from-dialect is for a script, not a database");
  Report report = Preview(arguments, job, cancel);
  for (TableReport& table : report.tables) {
    if (!arguments.as_dialect.empty()) WarnOfGuesses(arguments, "that suits its first rows", table);
  }
  Show(arguments, report);
}

void ShowCatalogSchema(const Arguments& arguments, Job job, Catalog& catalog, const CancelToken& cancel) {
  Report report = Preview(arguments, job, cancel);
  for (TableReport& table : report.tables) {
    const std::optional<CatalogTable> found = catalog.FindTable(table.plan.table.schema, table.plan.table.name);
    if (!found) continue;
    std::vector<std::string> keys;
    for (const CatalogColumn& key : found->partition_keys) keys.push_back(key.name);
    KeepPartitions(job, keys, table);
  }
  Show(arguments, report);
}

void ShowFilesSchema(const Arguments& arguments, Job job, const FileOrigin& origin, const ReadLog& log,
                     const CancelToken& cancel) {
  Store& store = *origin.store;
  job.source = FilesOpener(origin, job.write.memory_bytes);
  Report report = Preview(arguments, job, cancel);
  std::shared_ptr<const Format> format;
  for (TableReport& table : report.tables) {
    const std::string& path = table.plan.name;
    format = origin.choose_format(FindFormatClues(store, path));
    const FoundFiles found = FindFiles(store, path, *format);
    KeepPartitions(job, found.PartitionKeys(), table);
    // Hive would read other columns than these from the files as they are.
    const bool as_they_are = format->name() == "parquet" && job.renames.empty() && job.casts.empty() &&
                             table.partition_by == found.PartitionKeys();
    const std::optional<Entry> entry = store.Stat(store.Resolve(path));
    const bool whole = found.one_table && !PartitionName::Parse(BaseName(store.Resolve(path)));
    if (as_they_are && whole && entry && entry->kind == EntryKind::kDirectory) table.directory = store.Resolve(path);
  }
  Show(arguments, report, format.get());
  PrintTableWarnings({.tables = {{.warnings = log.Warnings()}}});
}

}  // namespace penstock
