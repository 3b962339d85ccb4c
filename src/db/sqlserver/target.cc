#include "db/sqlserver/target.h"

#include <algorithm>

#include "core/formatted.h"

namespace penstock {

SqlServerTarget SqlServerTarget::OfExisting(SqlServerConnection& connection, SqlServerCatalog& catalog,
                                            const SqlServerTable& table) {
  SqlServerTarget target{.table = table.sql(), .columns = catalog.ColumnsOf(table.sql()), .existed = true};
  const SqlServerTableTraits traits = catalog.TraitsOf(table);
  if (traits.history) {
    throw Error(ErrorKind::kDestination,
                table.display() + " is the history of a temporal table, which only the server may write")
        .WithHint("leave it out with --exclude");
  }
  const TdsResult triggers =
      connection.Query(Formatted("SELECT is_instead_of_trigger, OBJECTPROPERTY(object_id, 'ExecIsInsertTrigger'), "
                                 "OBJECTPROPERTY(object_id, 'ExecIsUpdateTrigger') FROM sys.triggers WITH (NOLOCK) "
                                 "WHERE parent_id = {} AND is_disabled = 0",
                                 table.id));
  for (const auto& trigger : triggers.rows) {
    target.has_insert_trigger |= trigger.at(1) != "0";
    target.instead_of_insert |= trigger[0] == "1" && trigger[1] != "0";
    target.instead_of_update |= trigger[0] == "1" && trigger.at(2) != "0";
  }
  const TdsResult keys =
      connection.Query(Formatted("SELECT parent_object_id, delete_referential_action, is_disabled FROM "
                                 "sys.foreign_keys WITH (NOLOCK) WHERE referenced_object_id = {}",
                                 table.id));
  // A login sees only the keys of tables that it has rights on, but a cascade needs none.
  bool unseen_referrer = traits.referred_to && keys.rows.empty();
  for (const auto& key : keys.rows) {
    if (key.at(2) == "1") continue;
    const auto other = std::ranges::find(catalog.Tables(), key[0], &SqlServerTable::id);
    if (key[0] == table.id) {
      target.refers_to_itself = true;
    } else if (other != catalog.Tables().end()) {
      target.referrers.push_back({other->sql(), key[1] != "0"});
    } else {
      unseen_referrer |= key[1] != "0";
    }
  }
  if (unseen_referrer)
    target.why_not_emptied = "a table that this login may not see has a foreign key to it, which might cascade";
  if (catalog.HasRowFilter(table)) target.why_not_emptied = "row-level security may hide some of its rows";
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
    return std::stoll(connection.QueryValue(Formatted("SELECT COUNT_BIG(*) FROM {} WITH (TABLOCK, HOLDLOCK)", table)));
  };
  const int64_t before = instead_of_insert ? count() : 0;
  if (keep_identity) connection.Execute(Formatted("SET IDENTITY_INSERT {} ON", table));
  const int64_t inserted = connection.Execute(Formatted("INSERT INTO {} ({}) {}", table, columns_sql, query));
  if (keep_identity) connection.Execute(Formatted("SET IDENTITY_INSERT {} OFF", table));
  return instead_of_insert ? count() - before : inserted;
}

}  // namespace penstock
