#pragma once

#include <memory>

#include "core/source.h"
#include "db/sqlserver/connection.h"

namespace penstock {

// `busy_hint`, unless it is empty, is the hint for a lock that could not be had. The connection must outlive the
// reader.
std::unique_ptr<Reader> MakeSqlServerReader(SqlServerConnection& connection, std::string busy_hint);

}  // namespace penstock
