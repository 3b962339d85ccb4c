#pragma once

#include <memory>

#include "core/source.h"
#include "db/sqlite/database.h"

namespace penstock {

// A split's statement may pass its columns to this aggregate function instead of returning them. SQLite then hands us
// each row from inside its loop, which takes half the time of stepping and asking for each column.
inline constexpr const char* kSqliteRowFunction = "penstock_row";

// Runs splits on a connection whose read transaction has begun.
std::unique_ptr<Reader> MakeSqliteReader(std::shared_ptr<SqliteDatabase> database);

}  // namespace penstock
