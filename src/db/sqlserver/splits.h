#pragma once

#include <span>
#include <vector>

#include "db/sqlserver/select.h"

namespace penstock {

// How many splits a table of about that many rows is worth.
int CountSqlServerParts(int64_t rows, int workers);

// As many of the clustered key's first columns as ranges can be made of.
std::vector<SqlServerColumn> SqlServerRangeKey(const SqlServerSelect& select);

// Cuts the plan's one split into some of about as many rows each, by a sample of the key. Only the key's first column
// may hold NULL.
void CutSqlServerSelect(SqlServerConnection& connection, const SqlServerSelect& select,
                        std::span<const SqlServerColumn> key, int parts, ReadPlan& plan);

}  // namespace penstock
