#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/table_name.h"

namespace penstock {

struct NewNames {
  std::string from_database;
  std::string to_database;
  std::map<std::string, std::string> tables{};  // Those of `from_database` that are renamed.
};

struct RewrittenQuery {
  std::string text;
  std::vector<TableName> uses{};  // By their old names, in lower case, each once.
};

// Gives the tables in a view's HiveQL their new names. One with no database is taken to be in `from_database`. All
// else stays as it was typed.
RewrittenQuery RenameTablesIn(std::string_view query, const NewNames& names);

}  // namespace penstock
