#include "db/odbc/catalog.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// An argument of a catalog function, which is left out if it is empty.
SQLWCHAR* Optional(std::u16string& text) { return text.empty() ? nullptr : OdbcText(text); }
SQLSMALLINT LengthOf(const std::u16string& text) { return text.empty() ? 0 : SQL_NTS; }

// Splits at the dots that stand outside quotes.
std::vector<std::string> SplitName(const std::string& typed) {
  std::vector<std::string> parts(1);
  for (bool quoted = false; const char c : typed) {
    quoted ^= c == '"';
    if (c == '.' && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  for (std::string& part : parts) part = Unquote(Trim(part), '"');
  if (parts.size() <= 2 && !std::ranges::contains(parts, "")) return parts;
  throw Error(ErrorKind::kUsage, Excerpt(typed) + " is not a table's name")
      .WithHint("write NAME or SCHEMA.NAME, with double quotes around a part that has a dot");
}

std::vector<std::string> NamesOf(const std::vector<OdbcTable>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const OdbcTable& table : tables) names.push_back(table.name.name);
  return names;
}

}  // namespace

OdbcCatalog::OdbcCatalog(OdbcConnection& connection)
    : connection_(&connection),
      database_(connection.InfoText(SQL_DATABASE_NAME)),
      escape_(connection.InfoText(SQL_SEARCH_PATTERN_ESCAPE)) {
  try {
    for (const OdbcRow& row : connection.Query(connection.dialect().search_path)) search_path_.push_back(row.at(0));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;  // Otherwise the server finds unqualified names by itself.
  }
  std::erase(search_path_, "");
}

// The rows of catalog functions start with a table's catalog, schema and name. Patterns may match more than one, and
// a database that has catalogs instead of schemas lists those of all.
bool OdbcCatalog::IsAbout(const OdbcRow& row, const TableName& table) const {
  if (row.at(1).empty() && !row[0].empty() && !database_.empty() && row[0] != database_) return false;
  return (table.schema.empty() || row[1] == table.schema) && (table.name.empty() || row.at(2) == table.name);
}

std::u16string OdbcCatalog::Pattern(const std::string& name) const {
  std::string pattern;
  for (const char c : name) pattern += (c == '_' || c == '%' || escape_.contains(c) ? escape_ : "") + c;
  return ToUtf16(pattern);
}

std::vector<OdbcRow> OdbcCatalog::Ask(std::string_view query, const TableName& table) {
  if (query.empty()) return {};
  return connection_->Query(Fill(query, connection_->QuoteText(table.schema), connection_->QuoteText(table.name)));
}

TableName OdbcCatalog::Named(std::string schema, std::string name) const {
  const bool usual = schema.empty() || (!search_path_.empty() && schema == search_path_.front());
  return {std::move(schema), std::move(name), usual};
}

std::vector<OdbcTable> OdbcCatalog::Tables(const std::string& schema, const std::string& name) {
  std::u16string schemas = Pattern(schema);
  std::u16string names = name.empty() ? u"%" : Pattern(name);
  OdbcStatement statement(*connection_);
  statement.Call(Odbc().TablesW, nullptr, 0, Optional(schemas), LengthOf(schemas), OdbcText(names), SQL_NTS, nullptr,
                 0);
  std::vector<OdbcTable> tables;
  for (const OdbcRow& row : statement.FetchText()) {
    if (IsAbout(row, {schema, name})) tables.push_back({Named(row[1], row[2]), Lower(row.at(3))});
  }
  return tables;
}

std::vector<std::string> OdbcCatalog::Schemas() {
  std::vector<std::string> schemas;
  for (const OdbcRow& row : connection_->Query(connection_->dialect().schemas)) schemas.push_back(row.at(0));
  if (!schemas.empty()) return schemas;
  schemas = search_path_;
  for (const OdbcTable& table : Tables("")) {
    if (!std::ranges::contains(schemas, table.name.schema)) schemas.push_back(table.name.schema);
  }
  return schemas;
}

bool OdbcCatalog::HasSchema(const std::string& schema) {
  return schema.empty() || std::ranges::contains(search_path_, schema) || std::ranges::contains(Schemas(), schema);
}

bool OdbcCatalog::Has(const TableName& table) { return !Tables(table.schema, table.name).empty(); }

std::vector<Listing> OdbcCatalog::List() {
  const OdbcDialect& dialect = connection_->dialect();
  const std::vector<OdbcRow> partitions = connection_->Query(dialect.partitions);
  const std::vector<std::string> system_schemas = SplitAt(dialect.system_schemas, '|');
  std::vector<Listing> listings;
  for (OdbcTable& table : Tables("")) {
    const std::string& schema = table.name.schema;
    if (table.kind.starts_with("system") || (!schema.empty() && std::ranges::contains(system_schemas, Lower(schema))))
      continue;
    if (std::ranges::contains(partitions, OdbcRow{schema, table.name.name})) table.kind = "partition";
    listings.push_back(
        {.name = table.display(), .kind = table.kind, .table = table.name, .base_table = table.is_stored()});
  }
  std::ranges::sort(listings, {}, &Listing::name);
  return listings;
}

OdbcTable OdbcCatalog::Find(const std::string& typed) {
  const std::vector<std::string> parts = SplitName(typed);
  std::vector<std::string> path = search_path_.empty() ? std::vector<std::string>{""} : search_path_;
  if (parts.size() == 2) {
    const std::vector<std::string> schemas = std::ranges::contains(path, parts[0]) ? path : Schemas();
    const std::optional<size_t> found = FindName(parts[0], schemas);
    path = {found ? schemas[*found] : parts[0]};
  }
  // A schema may have very many tables, so they are listed only if none has that very name.
  for (const std::string& name : {parts.back(), std::string()}) {
    for (const std::string& schema : path) {
      const std::vector<OdbcTable> tables = Tables(schema, name);
      if (const std::optional<size_t> found = FindName(parts.back(), NamesOf(tables))) {
        return {Named(schema, tables[*found].name.name), tables[*found].kind};
      }
    }
  }
  return {Named(path.front(), parts.back())};
}

OdbcTable OdbcCatalog::Require(const std::string& typed) {
  OdbcTable table = Find(typed);
  if (!table.kind.empty()) return table;
  const std::string guess = DidYouMean(table.name.name, NamesOf(Tables(table.name.schema)));
  throw Error(ErrorKind::kSource, "there is no table named " + Excerpt(table.display()))
      .WithHint(guess.empty() ? "penstock ls lists the tables" : guess);
}

std::vector<OdbcColumnFacts> OdbcCatalog::Columns(const TableName& table) {
  constexpr size_t kName = 3;
  constexpr size_t kNullable = 10;
  constexpr size_t kDefault = 12;
  std::u16string schema = Pattern(table.schema);
  std::u16string name = Pattern(table.name);
  OdbcStatement statement(*connection_);
  statement.Call(Odbc().ColumnsW, nullptr, 0, Optional(schema), LengthOf(schema), OdbcText(name), SQL_NTS, nullptr, 0);
  std::vector<OdbcColumnFacts> columns;
  std::optional<OdbcRow> owner;
  for (const OdbcRow& row : statement.FetchText()) {
    if (!IsAbout(row, table)) continue;
    if (owner && *owner != OdbcRow{row[0], row[1]}) {
      throw Error(ErrorKind::kUsage, "several schemas have a table named " + Excerpt(table.name))
          .WithHint("name it as SCHEMA.NAME");
    }
    owner = {row[0], row[1]};
    columns.push_back({.name = row.at(kName),
                       .not_null = row.at(kNullable) == std::to_string(SQL_NO_NULLS),
                       .has_default = row.size() > kDefault && !row[kDefault].empty() && row[kDefault] != "NULL"});
  }
  for (const OdbcRow& row : Ask(connection_->dialect().column_facts, table)) {
    const auto column = std::ranges::find(columns, row.at(0), &OdbcColumnFacts::name);
    if (column == columns.end()) continue;
    column->declared = row.at(1);
    column->generated = row.at(2) == "1";
    column->counter = row.at(3) == "1";
    column->reads_loosely = row.at(4) == "1";
    column->has_code_page = row.at(5) == "1";
  }
  if (!columns.empty()) return columns;
  // Catalogs list none for a synonym.
  for (const OdbcColumn& column : ProbeOdbcColumns(*connection_, "*", connection_->QuoteTable(table))) {
    columns.push_back({column.name});
  }
  return columns;
}

std::vector<OdbcColumn> OdbcCatalog::Describe(const TableName& table, const std::vector<OdbcColumnFacts>& columns) {
  // By name, since * leaves out invisible columns, and needs the right to read all.
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const OdbcColumnFacts& facts : columns) names.push_back(connection_->QuoteName(facts.name));
  std::vector<OdbcColumn> described = ProbeOdbcColumns(*connection_, Join(names, ", "), connection_->QuoteTable(table));
  for (size_t i = 0; i < columns.size(); ++i) {
    OdbcColumn& column = described.at(i);
    const bool counter = column.facts.counter && connection_->dialect().column_facts.empty();
    column.name = columns[i].name;
    column.facts = columns[i];
    column.facts.counter |= counter;
  }
  return described;
}

std::vector<std::string> OdbcCatalog::Key(const TableName& table) {
  std::u16string schema = ToUtf16(table.schema);
  std::u16string name = ToUtf16(table.name);
  OdbcStatement statement(*connection_);
  statement.Call(Odbc().PrimaryKeysW, nullptr, 0, Optional(schema), LengthOf(schema), OdbcText(name), SQL_NTS);
  std::vector<std::string> key;
  for (const OdbcRow& row : statement.FetchText()) {
    if (IsAbout(row, table)) key.push_back(row.at(3));
  }
  return key;
}

std::vector<Referrer> OdbcCatalog::Referrers(const TableName& table) {
  const std::string_view query = connection_->dialect().referrers;
  std::vector<OdbcRow> rows = Ask(query, table);
  if (query.empty()) {
    std::u16string schema = ToUtf16(table.schema);
    std::u16string name = ToUtf16(table.name);
    OdbcStatement statement(*connection_);
    statement.Call(Odbc().ForeignKeysW, nullptr, 0, Optional(schema), LengthOf(schema), OdbcText(name), SQL_NTS,
                   nullptr, 0, nullptr, 0, nullptr, 0);
    for (const OdbcRow& row : statement.FetchText()) {
      const std::string& on_delete = row.at(10);
      const bool stops = on_delete == std::to_string(SQL_RESTRICT) || on_delete == std::to_string(SQL_NO_ACTION);
      // Where no schema is known, tables are named without the one that they share.
      const bool beside = table.schema.empty() && row[5] == row[1];
      rows.push_back({beside ? "" : row[5], row[6], stops ? "0" : "1"});
    }
  }
  std::vector<Referrer> referrers;
  for (const OdbcRow& row : rows) {
    if (row.at(0) == table.schema && row.at(1) == table.name) continue;
    referrers.push_back({connection_->QuoteTable({row[0], row[1]}), row.at(2) == "1"});
  }
  return referrers;
}

std::vector<OdbcColumn> ProbeOdbcColumns(OdbcConnection& connection, const std::string& list, const std::string& from) {
  OdbcStatement statement(connection);
  if (!statement.Open(Formatted("SELECT {} FROM {} WHERE 1 = 0", list, from))) return {};
  std::vector<OdbcColumn> columns = DescribeOdbcResult(statement);
  statement.Close();
  return columns;
}

}  // namespace penstock
