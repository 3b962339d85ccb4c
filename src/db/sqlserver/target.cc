#include "db/sqlserver/target.h"

#include <algorithm>
#include <format>

namespace penstock {

SqlServerTarget SqlServerTarget::OfExisting(SqlServerConnection& connection, SqlServerCatalog& catalog,
                                            const SqlServerTable& table) {
  SqlServerTarget target{.table = table.sql(), .columns = catalog.ColumnsOf(table.sql()), .existed = true};
  const TdsResult triggers = connection.Query(std::format(
      "SELECT is_instead_of_trigger FROM sys.triggers WITH (NOLOCK) WHERE parent_id = {} AND is_disabled = 0",
      table.id));
  target.has_triggers = !triggers.rows.empty();
  target.has_instead_of_trigger = std::ranges::contains(triggers.rows, std::vector<std::string>{"1"});
  const TdsResult keys =
      connection.Query(std::format("SELECT parent_object_id, delete_referential_action FROM sys.foreign_keys WITH "
                                   "(NOLOCK) WHERE referenced_object_id = {} AND is_disabled = 0",
                                   table.id));
  for (const auto& key : keys.rows) {
    const auto other = std::ranges::find(catalog.Tables(), key.at(0), &SqlServerTable::id);
    target.refers_to_itself |= key[0] == table.id;
    if (key[0] != table.id && other != catalog.Tables().end())
      target.referrers.push_back({other->sql(), key.at(1) != "0"});
  }
  return target;
}

const SqlServerColumn* SqlServerTarget::identity() const {
  const auto found = std::ranges::find(columns, true, &SqlServerColumn::identity);
  return found == columns.end() ? nullptr : &*found;
}

TargetTable SqlServerTarget::ToTargetTable() const {
  TargetTable mapped;
  for (const SqlServerColumn& column : columns) {
    Column ours = MapSqlServerColumn(column, column.collation);
    // It takes instants, and text that has an offset.
    if (column.type.wire == TdsType::kDatetimeoffset) ours.typing = Typing::kUnknown;
    mapped.columns.push_back({.column = std::move(ours),
                              .has_default = column.has_default || column.identity,
                              .generated = column.generated});
  }
  return mapped;
}

int64_t SqlServerTarget::Insert(SqlServerConnection& connection, const std::string& columns_sql,
                                const std::string& query, bool keep_identity) const {
  // The server counts the rows that it gave to an INSTEAD OF trigger, whatever became of them.
  const auto count = [&] {
    return std::stoll(
        connection.QueryValue(std::format("SELECT COUNT_BIG(*) FROM {} WITH (TABLOCK, HOLDLOCK)", table)));
  };
  const int64_t before = has_instead_of_trigger ? count() : 0;
  if (keep_identity) connection.Execute(std::format("SET IDENTITY_INSERT {} ON", table));
  const int64_t inserted = connection.Execute(std::format("INSERT INTO {} ({}) {}", table, columns_sql, query));
  if (keep_identity) connection.Execute(std::format("SET IDENTITY_INSERT {} OFF", table));
  return has_instead_of_trigger ? count() - before : inserted;
}

}  // namespace penstock
