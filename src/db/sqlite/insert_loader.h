#pragma once

#include <memory>

#include "db/load/load_connection.h"
#include "db/sqlite/database.h"

namespace penstock {

// Inserts many rows with each step of a prepared statement. The database must outlive the result.
std::unique_ptr<RowLoader> StartInserts(const SqliteDatabase& database, const std::string& table,
                                        const std::vector<TargetColumn>& targets);

}  // namespace penstock
