#include "db/mysql/select.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/mysql/column_type.h"
#include "db/mysql/types.h"
#include "db/sql.h"

namespace penstock {
namespace {

// In MySQL a # starts a comment too.
std::string EndComment(std::string_view sql) { return Formatted("{}{}", sql, sql.contains('#') ? "\n" : ""); }

std::vector<std::string> NamesOf(const std::vector<MysqlField>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const MysqlField& field : fields) names.push_back(field.name);
  return names;
}

bool Accepts(MysqlConnection& connection, const std::string& statement) {
  try {
    connection.Describe(statement);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    return false;
  }
}

void DescribeQuery(MysqlConnection& connection, const std::string& typed, MysqlSelect& select) {
  std::string query = select.whole_query = StripTerminator(typed);
  // Described by itself, so that its errors are not about the SQL that we put around it.
  select.fields = connection.Describe(query);
  if (!select.fields.empty()) ChooseColumns(NamesOf(select.fields), {});
  // The ORDER BY of a query in FROM counts only if it has a LIMIT.
  const std::string limited = query + "\nLIMIT 18446744073709551615";
  if (WordsOf(query).contains("order") && Accepts(connection, limited)) query = limited;
  select.from = Parenthesize(EndComment(query)) + " AS `query`";
  if (select.fields.empty() || !Accepts(connection, "SELECT 1 FROM " + select.from)) {
    throw Error(ErrorKind::kSource, "the query is not one that only reads rows")
        .WithHint("--query takes one statement, a SELECT");
  }
}

void DescribeTable(MysqlConnection& connection, MysqlTable table, MysqlSelect& select) {
  // By name, since * leaves out invisible columns.
  std::vector<std::string> names;
  for (const MysqlColumn& column : table.columns) names.push_back(QuoteMysqlName(column.name));
  select.from = table.sql();
  select.fields =
      connection.Describe(Formatted("SELECT {} FROM {}", names.empty() ? "*" : Join(names, ", "), select.from));
  if (select.fields.size() != table.columns.size()) {
    throw Error(ErrorKind::kSource, "the catalog does not list the columns of " + table.display());
  }
  select.table = std::move(table);
}

}  // namespace

const MysqlField& MysqlSelect::Field(std::string_view name) const {
  return fields[RequireName(name, NamesOf(fields), "column", ErrorKind::kSource)];
}

std::string MysqlSelect::ToSql(std::string_view condition, std::string_view hint) const {
  if (!whole_query.empty() && condition.empty()) return whole_query;
  return Formatted("SELECT {} FROM {}{}{}{}", list, from, hint, WhereClause(condition, where), limit);
}

MysqlSelect DescribeMysqlSelection(MysqlConnection& connection, const std::string& database,
                                   const Selection& selection) {
  MysqlSelect select{.where = EndComment(selection.where),
                     .limit = selection.limit ? Formatted(" LIMIT {}", *selection.limit) : "",
                     .schema = Schema{.columns = {}, .dialect = "mysql"}};
  std::vector<std::string> key;
  if (selection.query.empty()) {
    DescribeTable(connection, FindMysqlTable(connection, database, selection.table), select);
    // The catalog hides the columns that the login may not read, from the key too. Only * is refused for them.
    const std::string everything = "SELECT * FROM " + select.from;
    if (selection.columns.empty()) connection.Describe(everything);
    if (selection.columns.empty() || Accepts(connection, everything)) key = select.table->key;
  } else {
    DescribeQuery(connection, selection.query, select);
  }
  // Here the condition has no parentheses of ours, so one that would break out of them is a syntax error.
  if (!select.where.empty())
    connection.Describe(Formatted("SELECT 1 FROM {} WHERE TRUE AND {}\n", select.from, select.where));

  bool plain = selection.columns.empty() && selection.expressions.empty() && select.where.empty() && !selection.limit;
  std::vector<std::string> items;
  for (const size_t position : ChooseColumns(NamesOf(select.fields), selection.columns)) {
    const MysqlField& field = select.fields[position];
    Column& column = select.schema.columns.emplace_back(MapMysqlField(field));
    std::string_view charset;
    if (select.table) {
      const MysqlColumn& declared = select.table->columns[position];
      column.source_type = declared.type + (declared.collation.empty() ? "" : " COLLATE " + declared.collation);
      if (field.type == MYSQL_TYPE_DATETIME && declared.comment == kMysqlInstantComment)
        column.type = {TypeId::kTimestampTz};
      column.not_null = declared.not_null && !field.zero_is_null;
      charset = declared.charset;
    }
    items.push_back(SelectExactly(QuoteMysqlName(field.name), field, charset));
    plain &= items.back() == QuoteMysqlName(field.name);
  }
  SetKey(select.schema, std::move(key));
  for (const Expression& expression : selection.expressions) {
    const std::string sql = Parenthesize(EndComment(expression.sql));
    const MysqlField field = connection.Describe(Formatted("SELECT {} FROM {}", sql, select.from)).at(0);
    select.schema.columns.emplace_back(MapMysqlField(field)).name = expression.name;
    items.push_back(SelectExactly(sql, field, ""));
  }
  select.list = Join(items, ", ");
  if (!plain) select.whole_query.clear();
  return select;
}

}  // namespace penstock
