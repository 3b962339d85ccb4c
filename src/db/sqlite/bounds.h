#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/sqlite/database.h"

// Where to cut a table into parts of about one size. `from` and `key` are SQL.
namespace penstock {

struct SqliteBounds {
  std::vector<std::string> literals;
  int64_t estimated_rows = 0;
};

// Takes a few hundred look-ups, however large the table is and however its row IDs are spread.
SqliteBounds FindRowidBounds(const SqliteDatabase& database, const std::string& from, const std::string& key,
                             int parts);

// Samples the key in one pass. SQLite sorts the sample, so the bounds follow the key's collation.
SqliteBounds FindKeyBounds(const SqliteDatabase& database, const std::string& from, const std::string& key,
                           const std::string& where, int parts);

}  // namespace penstock
