#pragma once

#include <functional>
#include <memory>

#include "core/source.h"
#include "db/sqlserver/connection.h"

namespace penstock {

// `busy_hint`, unless it is empty, is the hint for a lock that could not be had. `finish` is called after the last
// split. The connection must outlive the reader.
std::unique_ptr<Reader> MakeSqlServerReader(SqlServerConnection& connection, std::string busy_hint,
                                            std::function<void()> finish);

}  // namespace penstock
