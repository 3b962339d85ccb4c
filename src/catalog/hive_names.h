#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/schema.h"

namespace penstock {

// In lower case, as a metastore keeps it, in any alphabet.
std::string HiveName(std::string_view name);

// Whether it has only letters, digits and _, as a database's or table's must.
bool IsPlainHiveName(std::string_view name);

// Throws, with a name that would do, unless Hive takes it for a new database or table. `way` comes before that name.
void CheckHiveName(const std::string& name, std::string_view noun, std::string_view way);

// The same for the tables of one job, all at once. No two may have one name in lower case.
void CheckHiveTables(const std::vector<std::string>& names);

// Throws, with the --rename that settles all at once, if columns would have one name, or Hive could not read one from
// files of that format. With no format, the table exists, and has vouched for its names.
void CheckHiveColumns(const Schema& schema, std::string_view format);

}  // namespace penstock
