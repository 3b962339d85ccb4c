#include "db/sqlserver/select.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sql.h"
#include "db/sqlserver/syntax.h"

namespace penstock {
namespace {

std::vector<std::string> NamesOf(const std::vector<SqlServerColumn>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const SqlServerColumn& column : columns) names.push_back(column.name);
  return names;
}

// A variant comes without its type, and the server's plain conversion to text rounds numbers and times.
std::string SpellVariant(const std::string& sql) {
  static constexpr auto kSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"'float', 'real'", "FORMAT(CAST({} AS float), 'G17', 'en-US')"},
      {"'money', 'smallmoney'", "CAST(CAST({} AS decimal(19,4)) AS nvarchar(40))"},
      {"'datetime', 'smalldatetime'", "CONVERT(nvarchar(40), CAST({} AS datetime), 121)"},
      {"'date'", "CAST(CAST({} AS date) AS nvarchar(40))"},
      {"'time'", "CAST(CAST({} AS time) AS nvarchar(40))"},
      {"'datetime2'", "CAST(CAST({} AS datetime2) AS nvarchar(40))"},
      {"'datetimeoffset'", "CAST(CAST({} AS datetimeoffset) AS nvarchar(40))"},
      {"'binary', 'varbinary'", "CONVERT(nvarchar(max), CAST({} AS varbinary(8000)), 1)"},
  });
  std::string cases = "CASE";
  for (const auto& [types, spelling] : kSpellings) {
    cases += Formatted(" WHEN CAST(SQL_VARIANT_PROPERTY({}, 'BaseType') AS nvarchar(128)) IN ({}) THEN {}", sql, types,
                       FormattedFrom(spelling, std::make_format_args(sql)));
  }
  return Formatted("{} ELSE CAST({} AS nvarchar(max)) END", cases, sql);
}

// SQL for the column's values, which are `sql`, in a form that db-lib hands over unchanged.
std::string SelectExactly(const std::string& sql, const SqlServerColumn& column) {
  if (column.type.name == "sql_variant") return SpellVariant(sql);
  // FreeTDS does not know every Turkish collation, and in Hebrew and Vietnamese it joins a letter and its marks.
  if (column.code_page == 1254 || column.code_page == 1255 || column.code_page == 1258) {
    return Formatted("CAST({} AS nvarchar(max))", sql);
  }
  return sql;
}

void DescribeQuery(SqlServerCatalog& catalog, const Selection& selection, SqlServerSelect& select) {
  TsqlQuery query = TsqlQuery::Parse(selection.query);
  select.with = query.with;
  select.option = query.option;
  // Described by itself, so that its errors are not about the SQL that we put around it.
  select.columns = catalog.Describe(select.whole_query = select.Complete(query.select));
  bool unnamed = false;
  std::vector<std::string> quoted;
  for (SqlServerColumn& column : select.columns) {
    unnamed |= column.name.empty();
    if (column.name.empty()) column.name = Formatted("column{}", quoted.size() + 1);
    quoted.push_back(QuoteTsqlName(column.name));
  }
  if (!select.columns.empty()) ChooseColumns(NamesOf(select.columns), {});
  if (query.needs_offset) {
    // With OFFSET alone, the server drops the ORDER BY of a subquery.
    constexpr int64_t kAll = std::numeric_limits<int64_t>::max();
    const int64_t rows = selection.where.empty() ? std::max<int64_t>(selection.limit.value_or(kAll), 1) : kAll;
    query.select += Formatted(" OFFSET 0 ROWS FETCH NEXT {} ROWS ONLY", rows);
  }
  select.from = Formatted("({}) AS [query]{}", query.select, unnamed ? " (" + Join(quoted, ", ") + ")" : "");
  // Statements need nothing between them in T-SQL, but only one SELECT can stand in parentheses.
  try {
    catalog.Describe(select.Complete("SELECT * FROM " + select.from));
  } catch (Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    throw std::move(error)
        .WithContext("checking that the query only reads rows")
        .WithHint("--query takes one statement, a SELECT");
  }
}

// The server hides values and rows without a word.
void NoteWhatIsHidden(SqlServerCatalog& catalog, SqlServerSelect& select) {
  if (!select.is_stored()) {
    if (catalog.MaskedColumns().empty()) return;
    select.masked = NamesOf(select.columns);
    select.warnings.emplace_back("the login lacks UNMASK, so whatever this takes from masked columns is their masks");
    return;
  }
  for (const auto& [table, column] : catalog.MaskedColumns()) {
    if (table == select.table->id) select.masked.push_back(column);
  }
  if (catalog.HasRowFilter(*select.table))
    select.warnings.emplace_back("row-level security may hide rows of the table from this login");
}

}  // namespace

const SqlServerColumn& SqlServerSelect::Find(std::string_view name) const {
  return columns[RequireName(name, NamesOf(columns), "column", ErrorKind::kSource)];
}

std::string SqlServerSelect::Complete(std::string_view select) const {
  return std::string(Trim(Formatted("{} {} {}", with, select, option)));
}

std::string SqlServerSelect::ToSql(std::string_view condition) const {
  if (!whole_query.empty() && condition.empty()) return whole_query;
  return Complete(Formatted("SELECT {} FROM {}{}", list, from, WhereClause(condition, where)));
}

SqlServerSelect DescribeSqlServerSelection(SqlServerCatalog& catalog, const SqlServerPlace& place,
                                           const Selection& selection) {
  SqlServerSelect select{.schema = {.columns = {}, .dialect = kSqlServerDialect}, .where = selection.where};
  SqlServerKeys keys;
  if (selection.query.empty()) {
    select.table = catalog.Require(selection.table);
    select.from = select.table->sql();
    // The catalog's record of a view's columns goes stale when its tables change.
    select.columns =
        select.table->view ? catalog.Describe("SELECT * FROM " + select.from) : catalog.ColumnsOf(select.from);
    if (select.is_stored()) keys = catalog.KeysOf(*select.table);
  } else {
    DescribeQuery(catalog, selection, select);
  }
  if (!select.where.empty()) {
    RequireClosedTsql(select.where, "--where");
    catalog.Describe(
        select.Complete(Formatted("SELECT 1 AS one FROM {}{}", select.from, WhereClause("", select.where))));
  }

  NoteWhatIsHidden(catalog, select);

  bool plain = selection.columns.empty() && selection.expressions.empty() && select.where.empty() && !selection.limit;
  std::vector<std::string> items;
  const auto add = [&](const std::string& sql, const SqlServerColumn& column) {
    select.schema.columns.push_back(MapSqlServerColumn(column, place.collation));
    items.push_back(SelectExactly(sql, column));
    plain &= items.back() == sql;
    if (column.type.name != "sql_variant") return;
    select.warnings.push_back(
        Formatted("column {} is a sql_variant, and is read as text without each value's own type", column.name));
  };
  for (const size_t position : ChooseColumns(NamesOf(select.columns), selection.columns)) {
    const SqlServerColumn& column = select.columns[position];
    if (select.is_stored() && std::ranges::contains(select.masked, column.name)) {
      throw Error(ErrorKind::kSource,
                  Formatted("column {} is masked, so this login would get other values than it holds", column.name))
          .WithHint("have UNMASK granted, or leave it out with --columns; a --query reads the masks");
    }
    add(QuoteTsqlName(column.name), column);
  }
  SetKey(select.schema, std::move(keys.primary));
  select.clustered_key = std::move(keys.clustered);
  for (const Expression& expression : selection.expressions) {
    RequireClosedTsql(expression.sql, "the expression for " + expression.name);
    const std::string sql = Parenthesize(expression.sql);
    SqlServerColumn column =
        catalog.Describe(select.Complete(Formatted("SELECT {} AS value FROM {}", sql, select.from))).at(0);
    column.name = expression.name;
    add(sql, column);
  }
  select.list = (selection.limit ? Formatted("TOP ({}) ", *selection.limit) : "") + Join(items, ", ");
  if (!plain) select.whole_query.clear();
  return select;
}

}  // namespace penstock
