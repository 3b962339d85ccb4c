#include "db/odbc/select.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sql.h"

namespace penstock {
namespace {

template <class Named>
std::vector<std::string> NamesOf(const std::vector<Named>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Named& column : columns) names.push_back(column.name);
  return names;
}

// Has the server check the statement without running it.
std::vector<OdbcColumn> DescribePrepared(OdbcConnection& connection, const std::string& sql) {
  OdbcStatement statement(connection);
  statement.Prepare(sql);
  return DescribeOdbcResult(statement);
}

class Describer {
 public:
  Describer(OdbcConnection& connection, OdbcCatalog& catalog, const Selection& selection)
      : connection_(&connection),
        catalog_(&catalog),
        selection_(&selection),
        select_{.dialect = &connection.dialect(), .where = selection.where, .limit = selection.limit} {}

  OdbcSelect Run() && {
    if (selection_->query.empty()) {
      DescribeTable();
    } else {
      DescribeQuery();
    }
    // Here the user's SQL has no parentheses of ours, so any that would break out of them is a syntax error.
    if (!select_.where.empty())
      DescribePrepared(*connection_, Formatted("SELECT 1 FROM {} WHERE {}\n", select_.from, select_.where));
    for (const Expression& expression : selection_->expressions) {
      DescribePrepared(*connection_, Formatted("SELECT {}\n FROM {}", expression.sql, select_.from));
      const std::string sql = Parenthesize(expression.sql);
      OdbcColumn column = ProbeOdbcColumns(*connection_, sql, select_.from).at(0);
      column.name = expression.name;
      select_.fields.push_back({sql, column, MapOdbcColumn(column, connection_->dialect())});
    }
    select_.schema.dialect = connection_->dialect().name;
    for (const OdbcField& field : select_.fields) select_.schema.columns.push_back(field.type.column);
    SetKey(select_.schema, key_);
    return std::move(select_);
  }

 private:
  OdbcField FieldOf(const OdbcColumn& column) const {
    return {connection_->QuoteName(column.name), column, MapOdbcColumn(column, connection_->dialect())};
  }

  std::optional<size_t> SplitColumn(const std::vector<std::string>& names) const {
    if (selection_->split_by.empty()) return std::nullopt;
    return RequireName(selection_->split_by, names, "column", ErrorKind::kSource);
  }

  void DescribeTable() {
    const OdbcTable& table = select_.table.emplace(catalog_->Require(selection_->table));
    select_.from = connection_->QuoteTable(table.name);
    std::vector<OdbcColumnFacts> all = catalog_->Columns(table.name);
    // What catalogs say of a view's NULLs is a guess.
    for (OdbcColumnFacts& facts : all) facts.not_null &= table.is_stored();
    std::vector<OdbcColumnFacts> chosen;
    for (const size_t position : ChooseColumns(NamesOf(all), selection_->columns)) chosen.push_back(all[position]);
    // A catalog may hide the columns that the login may not read. Only * is refused for them.
    if (selection_->columns.empty()) ProbeOdbcColumns(*connection_, "*", select_.from);
    for (const OdbcColumn& column : catalog_->Describe(table.name, chosen)) select_.fields.push_back(FieldOf(column));
    if (const std::optional<size_t> position = SplitColumn(NamesOf(all))) {
      select_.split_by = FieldOf(catalog_->Describe(table.name, {all[*position]}).front());
    }
    if (table.is_stored()) key_ = catalog_->Key(table.name);
  }

  void DescribeQuery() {
    const std::string query(StripTerminator(selection_->query));
    select_.from = Parenthesize(query) + ' ' + connection_->QuoteName("query");
    // Nothing of what may be several statements runs before the server has parsed them.
    if (query.contains(';')) DescribePrepared(*connection_, query);
    std::vector<OdbcColumn> all;
    bool nests = true;
    try {
      all = ProbeOdbcColumns(*connection_, "*", select_.from);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      // By itself, so that its errors are not about the SQL that we put around it.
      all = DescribePrepared(*connection_, query);
      nests = false;
    }
    if (all.empty() || (!nests && connection_->dialect().nests_any_query)) {
      throw Error(ErrorKind::kSource, "the query is not one that only reads rows")
          .WithHint("--query takes one statement, a SELECT");
    }
    bool plain = selection_->columns.empty() && selection_->expressions.empty() && select_.where.empty();
    ChooseColumns(NamesOf(all), {});
    for (const size_t position : ChooseColumns(NamesOf(all), selection_->columns)) {
      OdbcField& field = select_.fields.emplace_back(FieldOf(all[position]));
      // Where a driver's own text will do, a conversion is not worth refusing the query for.
      if (!nests && field.type.is_converted()) field.type.rule = nullptr;
      plain &= !field.type.is_converted();
    }
    if (const std::optional<size_t> position = SplitColumn(NamesOf(all))) select_.split_by = FieldOf(all[*position]);
    if (!nests && (!plain || select_.split_by)) {
      throw Error(ErrorKind::kUsage, "this query cannot stand in FROM, so nothing can be chosen from it or added to it")
          .WithHint("choose the rows and columns in the query itself, or leave out its ORDER BY or WITH");
    }
    if (plain) select_.whole_query = query;
  }

  OdbcConnection* connection_;
  OdbcCatalog* catalog_;
  const Selection* selection_;
  OdbcSelect select_;
  std::vector<std::string> key_;
};

}  // namespace

std::string OdbcSelect::ToSql(std::string_view condition) const {
  if (!whole_query.empty() && condition.empty()) return whole_query;
  std::vector<std::string> items;
  items.reserve(fields.size());
  for (const OdbcField& field : fields) items.push_back(field.type.Select(field.sql));
  const std::string rest = Formatted("{} FROM {}{}", Join(items, ", "), from, WhereClause(condition, where));
  return limit && !dialect->limit.empty() ? Fill(dialect->limit, rest, *limit) : "SELECT " + rest;
}

OdbcSelect DescribeOdbcSelection(OdbcConnection& connection, OdbcCatalog& catalog, const Selection& selection) {
  return Describer(connection, catalog, selection).Run();
}

}  // namespace penstock
