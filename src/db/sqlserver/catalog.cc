#include "db/sqlserver/catalog.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sqlserver/syntax.h"

namespace penstock {
namespace {

int Figure(const std::string& text) { return text.empty() ? 0 : std::stoi(text); }

// One of the user's own CLR types, whose name may be hidden. It travels as bytes.
TsqlType ClrType(const std::string& name) {
  return TsqlType::Parse(name).value_or(TsqlType{.name = name.empty() ? "clr" : name, .wire = TdsType::kBinary});
}

}  // namespace

std::string SqlServerTable::sql() const { return QuoteTsqlName(name.schema) + '.' + QuoteTsqlName(name.name); }

std::vector<Listing> SqlServerCatalog::ListDatabases() {
  std::vector<Listing> databases;
  for (const auto& row : connection_->Query("SELECT name FROM sys.databases ORDER BY name").rows) {
    databases.push_back({row.at(0), "database"});
  }
  return databases;
}

std::vector<Listing> SqlServerCatalog::ListTables() {
  const std::map<std::string, int64_t> rows = CountRows("");
  std::vector<Listing> listings;
  for (const SqlServerTable& table : Tables()) {
    if (table.servers_own) continue;
    Listing& listing = listings.emplace_back(table.display(), table.view ? "view" : "table");
    if (rows.contains(table.id)) listing.rows = rows.at(table.id);
    listing.table = table.name;
    listing.base_table = !table.view;
  }
  return listings;
}

// Without NOLOCK these lists would wait for every open transaction that has made or renamed a table.
const std::vector<SqlServerTable>& SqlServerCatalog::Tables() {
  if (tables_) return *tables_;
  const TdsResult objects = connection_->Query(
      "SELECT o.object_id, s.name, o.name, o.type, o.is_ms_shipped FROM sys.objects AS o WITH (NOLOCK) "
      "JOIN sys.schemas AS s WITH (NOLOCK) ON s.schema_id = o.schema_id WHERE o.type IN ('U', 'V')");
  tables_.emplace();
  for (const auto& row : objects.rows) {
    tables_->push_back({.name = TableName{row.at(1), row.at(2), row[1] == connection_->place().default_schema},
                        .id = row[0],
                        .view = row.at(3).starts_with('V'),
                        .servers_own = row.at(4) == "1"});
  }
  std::ranges::sort(*tables_, {},
                    [](const SqlServerTable& table) { return std::tie(table.name.schema, table.name.name); });
  return *tables_;
}

std::vector<std::string> SqlServerCatalog::Schemas() {
  std::vector<std::string> names;
  for (const auto& row : connection_->Query("SELECT name FROM sys.schemas WITH (NOLOCK)").rows)
    names.push_back(row.at(0));
  return names;
}

SqlServerTable SqlServerCatalog::Resolve(const std::string& typed) {
  const SqlServerPlace& place = connection_->place();
  const std::vector<std::string> parts = SplitTsqlName(typed);
  if (parts.back().empty() || parts.size() > 3 ||
      (parts.size() == 3 && !EqualsIgnoringCase(parts[0], place.database))) {
    throw Error(ErrorKind::kUsage,
                Formatted("{} is not the name of a table in the database {}", Excerpt(typed), place.database))
        .WithHint("write TABLE or SCHEMA.TABLE, with a name that has a dot in [brackets]; the URL names the database");
  }
  const std::string schema = parts.size() > 1 ? parts[parts.size() - 2] : "";
  // The server looks for a name without a schema in these two.
  for (const std::string& searched :
       {schema.empty() ? place.default_schema : schema, schema.empty() ? "dbo" : schema}) {
    std::vector<const SqlServerTable*> alike;
    for (const SqlServerTable& table : Tables()) {
      if (table.name.name == parts.back() && table.name.schema == searched) return table;
      if (EqualsIgnoringCase(table.name.name, parts.back()) && EqualsIgnoringCase(table.name.schema, searched))
        alike.push_back(&table);
    }
    if (alike.size() == 1) return *alike.front();
  }
  const bool usual = schema.empty() || EqualsIgnoringCase(schema, place.default_schema);
  return {.name = TableName{usual ? place.default_schema : schema, parts.back(), usual}};
}

SqlServerTable SqlServerCatalog::Require(const std::string& typed) {
  SqlServerTable table = Resolve(typed);
  if (table.exists()) return table;
  std::vector<std::string> names;
  for (const SqlServerTable& other : Tables()) names.push_back(other.name.name);
  const std::optional<size_t> near = FindNearest(table.name.name, names);
  throw Error(ErrorKind::kSource, Formatted("the database {} has no table or view {} that this login may see",
                                            connection_->place().database, table.display()))
      .WithHint(near ? Formatted("did you mean {}?", Tables()[*near].name.display())
                     : "`penstock ls` lists them; read a synonym with --query");
}

void SqlServerCatalog::SetCollation(SqlServerColumn& column, const std::string& collation) {
  if (column.type.wire != TdsType::kText || column.type.name == "xml" || column.type.name == "sql_variant") return;
  column.collation = collation.empty() ? connection_->place().collation : collation;
  if (column.type.has_code_page()) column.code_page = CodePageOf(column.collation);
}

int SqlServerCatalog::CodePageOf(const std::string& collation) {
  if (!code_pages_.contains(collation)) {
    code_pages_[collation] = Figure(connection_->QueryValue(
        Formatted("SELECT CAST(COLLATIONPROPERTY({}, 'CodePage') AS int)", QuoteTsqlText(collation))));
  }
  return code_pages_.at(collation);
}

SqlServerTableTraits SqlServerCatalog::TraitsOf(const SqlServerTable& table) {
  const TdsResult result = connection_->Query(
      Formatted("SELECT OBJECTPROPERTY({0}, 'TableIsMemoryOptimized'), OBJECTPROPERTY({0}, 'TableTemporalType'), "
                "OBJECTPROPERTY({0}, 'TableHasForeignRef')",
                table.id));
  const std::vector<std::string>& row = result.rows.at(0);
  return {row.at(0) == "1", row.at(1) == "1", row.at(2) == "1"};
}

TdsResult SqlServerCatalog::QueryIfKnown(const std::string& view, const std::string& statement) {
  if (connection_->QueryValue(Formatted("SELECT OBJECT_ID({})", QuoteTsqlText(view))).empty()) return {};
  return connection_->Query(statement);
}

const std::multimap<std::string, std::string>& SqlServerCatalog::MaskedColumns() {
  if (masked_) return *masked_;
  // Before SQL Server 2022, UNMASK is granted only for a whole database, and the second question has no answer.
  const TdsResult result =
      QueryIfKnown("sys.masked_columns",
                   "SELECT object_id, name FROM sys.masked_columns WITH (NOLOCK) WHERE is_masked = 1 "
                   "AND ISNULL(HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK'), 0) = 0 "
                   "AND ISNULL(HAS_PERMS_BY_NAME(QUOTENAME(OBJECT_SCHEMA_NAME(object_id)) + '.' + "
                   "QUOTENAME(OBJECT_NAME(object_id)), "
                   "'OBJECT', 'UNMASK', QUOTENAME(name), 'COLUMN'), 0) = 0");
  masked_.emplace();
  for (const auto& row : result.rows) masked_->emplace(row.at(0), row.at(1));
  return *masked_;
}

bool SqlServerCatalog::HasRowFilter(const SqlServerTable& table) {
  if (!filtered_) {
    filtered_ = QueryIfKnown(
        "sys.security_predicates",
        "SELECT p.target_object_id FROM sys.security_predicates AS p WITH (NOLOCK) JOIN sys.security_policies AS s "
        "WITH (NOLOCK) ON s.object_id = p.object_id WHERE s.is_enabled = 1 AND p.predicate_type = 0");
  }
  return std::ranges::contains(filtered_->rows, std::vector{table.id});
}

std::vector<SqlServerColumn> SqlServerCatalog::ColumnsOf(const std::string& table) {
  // COLUMNPROPERTY gives NULL for what a version does not know, where a column of the view would be an error.
  const TdsResult result = connection_->Query(Formatted(
      "SELECT name, TYPE_NAME(system_type_id), TYPE_NAME(user_type_id), max_length, precision, scale, collation_name, "
      "is_nullable, is_identity, is_computed, default_object_id, rule_object_id, "
      "COLUMNPROPERTY(object_id, name, 'UsesAnsiTrim'), is_column_set, "
      "COLUMNPROPERTY(object_id, name, 'GeneratedAlwaysType'), COLUMNPROPERTY(object_id, name, 'IsHidden'), "
      "is_ansi_padded FROM "
      "sys.columns WHERE object_id = OBJECT_ID({}) "
      "ORDER BY column_id",
      QuoteTsqlText(table)));
  if (result.rows.empty()) throw Error(ErrorKind::kSource, "the catalog does not list the columns of " + table);
  bool has_internal = false;
  std::vector<SqlServerColumn> columns;
  for (const auto& row : result.rows) {
    const bool period = Figure(row.at(14)) != 0;
    // A graph table has such columns, which cannot be selected.
    has_internal |= row.at(15) == "1" && !period;
    if (row[15] == "1" && !period) continue;
    // The catalog calls a vector an alias of varbinary, but it is sent as text.
    const bool vector = row.at(1) == "varbinary" && row.at(2) == "vector";
    SqlServerColumn column{.name = row[0],
                           .type = row[1].empty() ? ClrType(row.at(2))
                                                  : TsqlType::Of(row[vector ? 2 : 1], Figure(row.at(3)),
                                                                 Figure(row.at(4)), Figure(row.at(5))),
                           .nullable = row.at(7) == "1",
                           .identity = row.at(8) == "1",
                           .has_default = Figure(row.at(10)) != 0,
                           .default_id = row[10]};
    SetCollation(column, row[6]);
    const bool column_set = row[13] == "1";
    column.generated = row[9] == "1" || column.type.name == "rowversion" || period || column_set;
    // Only these two ever lose anything by it.
    column.keeps_padding =
        column.type.length == TsqlType::kMax ||
        (column.type.name == "varbinary" ? row.at(16) != "0" : column.type.name != "varchar" || row[12] != "0");
    // Bulk copy ignores rules, and db-lib knows only computed columns and rowversions as the server's own.
    column.suits_bulk_copy = column.type.is_plain() && Figure(row[11]) == 0 && !period && !column_set && !has_internal;
    columns.push_back(std::move(column));
  }
  return columns;
}

std::vector<SqlServerColumn> SqlServerCatalog::Describe(const std::string& statement) {
  const TdsResult result = connection_->Query("EXEC sp_describe_first_result_set " + QuoteTsqlText(statement));
  std::vector<SqlServerColumn> columns;
  for (const auto& row : result.rows) {
    const auto field = [&](std::string_view name) {
      return row[RequireName(name, result.names, "field", ErrorKind::kSource)];
    };
    const std::string declared = field("system_type_name");
    const bool clr = field("system_type_id") == "240";
    SqlServerColumn column{
        .name = field("name"),
        .type = clr ? ClrType(declared)
                    : TsqlType::Of(declared.substr(0, declared.find('(')), Figure(field("max_length")),
                                   Figure(field("precision")), Figure(field("scale"))),
        .nullable = field("is_nullable") != "0"};
    SetCollation(column, field("collation_name"));
    columns.push_back(std::move(column));
  }
  return columns;
}

SqlServerKeys SqlServerCatalog::KeysOf(const SqlServerTable& table) {
  const TdsResult result = connection_->Query(Formatted(
      "SELECT c.name, i.is_primary_key, i.type FROM sys.indexes AS i "
      "JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id "
      "JOIN sys.columns AS c ON c.object_id = k.object_id AND c.column_id = k.column_id "
      "WHERE i.object_id = {} AND k.key_ordinal > 0 AND (i.is_primary_key = 1 OR i.type = 1) ORDER BY k.key_ordinal",
      table.id));
  SqlServerKeys keys;
  for (const auto& row : result.rows) {
    if (row.at(1) == "1") keys.primary.push_back(row[0]);
    if (row.at(2) == "1") keys.clustered.push_back(row[0]);
  }
  return keys;
}

std::map<std::string, int64_t> SqlServerCatalog::CountRows(const std::string& condition) {
  const TdsResult result = connection_->Query(Formatted(
      "SELECT object_id, SUM(rows) FROM sys.partitions WITH (NOLOCK) WHERE index_id IN (0, 1){} GROUP BY object_id",
      condition));
  std::map<std::string, int64_t> rows;
  for (const auto& row : result.rows) {
    if (!row.at(1).empty()) rows[row[0]] = std::max<int64_t>(std::stoll(row[1]), 0);
  }
  return rows;
}

std::optional<int64_t> SqlServerCatalog::EstimateRows(const SqlServerTable& table) {
  const std::map<std::string, int64_t> rows = CountRows(" AND object_id = " + table.id);
  return rows.empty() ? std::nullopt : std::optional(rows.begin()->second);
}

}  // namespace penstock
