#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/load/load_connection.h"
#include "db/sqlserver/catalog.h"

namespace penstock {

// A table that rows go into.
struct SqlServerTarget {
  std::string table;  // As SQL.
  std::vector<SqlServerColumn> columns;
  // The rest is false or empty for a table that this run has made.
  bool existed = false;
  bool has_insert_trigger = false;
  bool instead_of_insert = false;  // It has an INSTEAD OF trigger for that.
  bool instead_of_update = false;
  bool refers_to_itself = false;
  std::vector<Referrer> referrers{};
  std::string why_not_emptied{};  // Why a DELETE might do more or less than empty it.

  static SqlServerTarget OfExisting(SqlServerConnection& connection, SqlServerCatalog& catalog,
                                    const SqlServerTable& table);

  // Null if it has none.
  const SqlServerColumn* identity() const;
  TargetTable ToTargetTable() const;

  // Runs INSERT ... `query`, and returns the rows that the table gained. `keep_identity` says that the identity column
  // is among the columns.
  int64_t Insert(SqlServerConnection& connection, const std::string& columns_sql, const std::string& query,
                 bool keep_identity) const;
};

}  // namespace penstock
