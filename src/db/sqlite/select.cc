#include "db/sqlite/select.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sql.h"
#include "db/sqlite/types.h"

namespace penstock {
namespace {

std::vector<std::string> TableNames(const SqliteDatabase& database) {
  std::vector<std::string> names;
  for (const Listing& listing : ListSqliteTables(database)) names.push_back(listing.name);
  return names;
}

std::vector<std::string> ColumnNames(const SqliteStatement& statement) {
  std::vector<std::string> names(sqlite3_column_count(statement.get()));
  for (int i = 0; std::string& name : names) name = sqlite3_column_name(statement.get(), i++);
  return names;
}

// What follows `label` in the error's message, up to a blank; or an empty string.
std::string NameAfter(const Error& error, std::string_view label) {
  const std::string_view message = error.what();
  const size_t start = message.find(label);
  return start == std::string_view::npos ? "" : SplitAt(message.substr(start + label.size()), ' ').front();
}

// Prepares a statement that holds the user's SQL, and refuses what SQLite would let pass with a wrong result.
SqliteStatement PrepareChecked(const SqliteDatabase& database, const std::string& sql,
                               const std::vector<std::string>& columns) {
  // By default a mistyped "name" is taken for a string. Old views rely on that, so it is off only for this look.
  const auto allow_quoted_strings = [&](int allow) {
    sqlite3_db_config(database.get(), SQLITE_DBCONFIG_DQS_DML, allow, nullptr);
  };
  try {
    allow_quoted_strings(0);
    SqliteStatement(database, sql);
  } catch (Error& error) {
    const std::string column = NameAfter(error, "no such column: ");
    if (const std::string table = NameAfter(error, "no such table: "); !table.empty()) {
      throw std::move(error).WithHint(DidYouMean(table, TableNames(database)));
    }
    if (!column.starts_with('"') || sql.contains(column))
      throw std::move(error).WithHint(DidYouMean(Unquote(column, '"'), columns));
  }
  allow_quoted_strings(1);
  SqliteStatement statement(database, sql);
  if (sqlite3_bind_parameter_count(statement.get()) > 0) {
    throw Error(ErrorKind::kUsage, "the SQL has a parameter, which nothing gives a value")
        .WithHint("write the value itself");
  }
  return statement;
}

}  // namespace

std::string QuoteSqliteName(std::string_view name) { return Quote(name, '"'); }

std::vector<Listing> ListSqliteTables(const SqliteDatabase& database) {
  std::vector<Listing> listings;
  SqliteStatement tables(database, R"(
SELECT name, type FROM pragma_table_list
WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name)");
  while (tables.Step()) {
    listings.push_back({.name = tables.Text(0),
                        .kind = tables.Text(1),
                        .table = TableName{.name = tables.Text(0)},
                        .base_table = tables.Text(1) != "view"});
  }
  return listings;
}

SqliteTable FindSqliteTable(const SqliteDatabase& database, const std::string& typed) {
  const std::vector<std::string> names = TableNames(database);
  std::string wanted = typed;
  if (!FindName(wanted, names)) wanted = Unquote(wanted.starts_with("main.") ? wanted.substr(5) : wanted, '"');
  SqliteStatement found(database, "SELECT name, type, wr FROM pragma_table_list(?) WHERE schema = 'main'");
  if (!found.Bind(wanted).Step()) {
    const std::string hint = DidYouMean(wanted, names);
    throw Error(ErrorKind::kSource,
                Formatted("there is no table or view named {} in {}", Excerpt(wanted), database.path()))
        .WithHint(hint.empty() ? "`penstock ls` lists the tables" : hint);
  }
  SqliteTable table{found.Text(0), found.Text(1) == "table" || found.Text(1) == "shadow"};
  table.has_rowid = table.stored && found.Integer(2) == 0;
  SqliteStatement columns(database, R"(SELECT name, "notnull", pk FROM pragma_table_xinfo(?) ORDER BY pk)");
  for (columns.Bind(table.name); columns.Step();) {
    if (columns.Integer(1) != 0) table.not_null.push_back(columns.Text(0));
    if (columns.Integer(2) != 0) table.key.push_back(columns.Text(0));
  }
  return table;
}

SqliteSelect DescribeSqliteSelect(const SqliteDatabase& database, const Selection& selection,
                                  const SqliteTable& table) {
  SqliteSelect select;
  select.schema.dialect = "sqlite";
  select.from = QuoteSqliteName(table.name);
  if (!selection.query.empty()) {
    const std::string query(StripTerminator(selection.query));
    const SqliteStatement bare = PrepareChecked(database, query, {});
    if (sqlite3_stmt_readonly(bare.get()) == 0 || sqlite3_column_count(bare.get()) == 0) {
      throw Error(ErrorKind::kUsage, "the query must be a SELECT");
    }
    select.names = ColumnNames(bare);
    select.from = Parenthesize(query);
  }
  const SqliteStatement all(database, "SELECT * FROM " + select.from);
  select.sql_names = ColumnNames(all);
  if (selection.query.empty()) select.names = select.sql_names;

  std::vector<std::string> items;
  for (const size_t position : ChooseColumns(select.names, selection.columns)) {
    const char* declared = sqlite3_column_decltype(all.get(), static_cast<int>(position));
    Column& column = select.schema.columns.emplace_back(
        MapSqliteColumn(select.names[position], declared == nullptr ? "" : declared));
    column.not_null = std::ranges::contains(table.not_null, column.name);
    items.push_back(QuoteSqliteName(select.sql_names[position]));
  }
  SetKey(select.schema, table.key);

  // Here the condition has no parentheses of ours, so one that would break out of them is a syntax error.
  const auto check = [&](const std::string& clause) {
    PrepareChecked(database, Formatted("SELECT 1 FROM {} {}\n", select.from, clause), select.names);
  };
  if (!selection.where.empty()) check("WHERE 1 AND " + selection.where);
  for (const Expression& expression : selection.expressions) {
    select.schema.columns.push_back(MapSqliteColumn(expression.name, ""));
    items.push_back(Parenthesize(expression.sql));
    // With an aggregate in its list, a statement gives one row and no error. Neither of these clauses allows one.
    check((WordsOf(expression.sql).contains("over") ? "ORDER BY 1 + " : "WHERE ") + items.back());
  }
  select.list = Join(items, ", ");
  return select;
}

}  // namespace penstock
