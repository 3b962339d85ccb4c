#pragma once

#include <memory>

#include "db/load/load_connection.h"
#include "db/odbc/connection.h"

namespace penstock {

// An INSERT that may give values to columns that have counters.
struct OdbcInsert {
  OdbcInsert(const OdbcDialect& dialect, const std::string& into, const std::string& columns_sql, bool has_counter);

  std::string table;
  std::string before;
  std::string start;  // Up to VALUES or SELECT.
  std::string after;
};

// Inserts with arrays of parameters. If the connection is in no transaction, the load is one of its own.
std::unique_ptr<RowLoader> StartOdbcLoad(OdbcConnection& connection, OdbcInsert insert,
                                         const std::vector<TargetColumn>& targets, const std::vector<Type>& types);

}  // namespace penstock
