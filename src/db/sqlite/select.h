#pragma once

#include <string>
#include <vector>

#include "core/source.h"
#include "db/sqlite/database.h"

// Turns a selection into SQL and a schema, checking the user's part of it.
namespace penstock {

std::string QuoteSqliteName(std::string_view name);

std::vector<Listing> ListSqliteTables(const SqliteDatabase& database);

// Empty for a query.
struct SqliteTable {
  std::string name{};
  bool stored = false;  // Neither a view nor a virtual table.
  bool has_rowid = false;
  std::vector<std::string> key{};
  std::vector<std::string> not_null{};
};

SqliteTable FindSqliteTable(const SqliteDatabase& database, const std::string& typed);

struct SqliteSelect {
  Schema schema;
  std::string list;
  std::string from;
  std::vector<std::string> names;      // Of all the table's or query's columns.
  std::vector<std::string> sql_names;  // What `from` calls them: a subquery renames some, such as "true".
};

SqliteSelect DescribeSqliteSelect(const SqliteDatabase& database, const Selection& selection, const SqliteTable& table);

}  // namespace penstock
