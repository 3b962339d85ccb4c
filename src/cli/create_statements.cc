#include "cli/create_statements.h"

#include <algorithm>
#include <set>

#include "core/formatted.h"
#include "core/text.h"
#include "db/load/new_table.h"
#include "format/ddl/hive.h"

namespace penstock {
namespace {

// The names of one table's columns, or of one script's tables.
class Names {
 public:
  Names(const Dialect& dialect, std::string_view option) : dialect_(&dialect), option_(option) {}

  void Check(const std::string& name) const {
    if (name.size() > dialect_->longest_name_bytes || CountCharacters(name) > dialect_->longest_name_characters)
      Refuse(Formatted("the name {} is too long for {}", Excerpt(name), dialect_->product));
    // A client may cut a script at a line, quoted or not, and a terminal obeys such characters.
    if (!IsUtf8(name) || std::ranges::any_of(name, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; }))
      Refuse(Formatted("the name {} has a character that is not safe in a script", Excerpt(name)));
  }

  void Claim(const std::string& quoted) {
    if (taken_.insert(dialect_->exact_names ? quoted : Lower(quoted)).second) return;
    Refuse(Formatted("the name {} would come twice in {}", quoted, dialect_->product));
  }

 private:
  void Refuse(const std::string& what) const {
    throw Error(ErrorKind::kData, what).WithHint(Formatted("give it another with {}", option_));
  }

  const Dialect* dialect_;
  std::string_view option_;
  std::set<std::string> taken_;
};

TableName ParseTableName(const std::string& typed) {
  size_t dot = 0;
  for (bool quoted = false; dot < typed.size() && (quoted || typed[dot] != '.'); ++dot) quoted ^= typed[dot] == '"';
  if (dot == typed.size()) return {.name = Unquote(typed, '"')};
  return {Unquote(typed.substr(0, dot), '"'), Unquote(typed.substr(dot + 1), '"')};
}

std::string List(const std::vector<std::string>& items) { return Formatted("(\n  {}\n)", Join(items, ",\n  ")); }

class Script {
 public:
  explicit Script(const Dialect& dialect) : dialect_(&dialect), tables_(dialect, "--to-table") {}

  void Add(const TableReport& table, const TableName& name) {
    if (name.name.empty())
      throw Error(ErrorKind::kUsage, "the table needs a name").WithHint("give one with --to-table");
    tables_.Check(name.name);
    tables_.Check(name.schema);
    const std::string sql =
        (name.schema.empty() ? "" : dialect_->quote_table(name.schema) + '.') + dialect_->quote_table(name.name);
    tables_.Claim(sql);
    if (!name.schema.empty() && dialect_->create_schema != nullptr && schemas_.insert(name.schema).second)
      statements_.push_back(dialect_->create_schema(name.schema));

    Names columns(*dialect_, "--rename");
    const Schema& schema = table.plan.schema;
    for (const Column& column : schema.columns) {
      columns.Check(column.name);
      columns.Claim(dialect_->quote_column(column.name));
    }
    dialect_->lake ? AddLakeTable(table, sql) : AddTable(schema, sql);
  }

  std::vector<std::string> statements() && { return std::move(statements_); }

 private:
  void AddTable(const Schema& schema, const std::string& table) {
    std::vector<std::string> items =
        DefineColumns(schema, schema.key, dialect_->types_for(schema), dialect_->quote_column);
    std::vector<std::string> key = schema.key;
    for (std::string& name : key) name = dialect_->quote_column(name);
    if (!key.empty()) items.push_back(Formatted("PRIMARY KEY ({})", Join(key, ", ")));
    statements_.push_back(Formatted("CREATE TABLE {} {}", table, List(items)));
  }

  void AddLakeTable(const TableReport& report, const std::string& table) {
    const Schema& schema = report.plan.schema;
    const std::vector<std::string> types = dialect_->types_for(schema);
    const auto define = [&](size_t i) { return dialect_->quote_column(schema.columns[i].name) + ' ' + types[i]; };
    std::vector<std::string> columns;
    for (size_t i = 0; i < types.size(); ++i) {
      if (!std::ranges::contains(report.partition_by, schema.columns[i].name)) columns.push_back(define(i));
    }
    if (columns.empty()) throw Error(ErrorKind::kUsage, "Hive needs a column that the table is not partitioned by");
    std::vector<std::string> partitions;
    partitions.reserve(report.partition_by.size());
    for (const std::string& name : report.partition_by) partitions.push_back(define(schema.IndexOf(name)));
    const bool external = !report.directory.empty();
    statements_.push_back(Formatted("CREATE {}TABLE {} {}{}\nSTORED AS PARQUET{}", external ? "EXTERNAL " : "", table,
                                    List(columns), partitions.empty() ? "" : "\nPARTITIONED BY " + List(partitions),
                                    external ? "\nLOCATION " + QuoteHiveText("file://" + report.directory) : ""));
    // Until then the metastore knows none of the partitions, and the table looks empty.
    if (external && !partitions.empty()) statements_.push_back("MSCK REPAIR TABLE " + table);
  }

  const Dialect* dialect_;
  Names tables_;
  std::set<std::string> schemas_;
  std::vector<std::string> statements_;
};

}  // namespace

std::vector<std::string> CreateStatements(const Report& report, const Dialect& dialect, const std::string& to_table) {
  const Schemas schemas = dialect.create_schema == nullptr ? Schemas::kNone : Schemas::kKept;
  Script script(dialect);
  for (const TableReport& table : report.tables) {
    try {
      const TableName own = (report.several ? NameAmongSeveral : NameAlone)(table.plan.table, schemas);
      script.Add(table, to_table.empty() ? own : ParseTableName(to_table));
    } catch (Error& error) {
      if (report.several) error.AddContext(table.plan.name);
      throw;
    }
  }
  return std::move(script).statements();
}

}  // namespace penstock
