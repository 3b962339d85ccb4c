#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/schema.h"
#include "core/table_name.h"

// What a table that a load makes is like. It takes no server to tell.
namespace penstock {

// One for each column, for CREATE TABLE. `types` are in the same dialect as what `quote` makes of a name.
std::vector<std::string> DefineColumns(const Schema& schema, const std::vector<std::string>& key,
                                       const std::vector<std::string>& types,
                                       const std::function<std::string(const std::string&)>& quote);

enum class Schemas : uint8_t { kNone, kKept };

// For the only table of a job.
TableName NameAlone(const TableName& source, Schemas schemas);
// Where the destination has no schemas, tables of one name in two of the source's stay apart as SCHEMA_NAME.
TableName NameAmongSeveral(const TableName& source, Schemas schemas);

}  // namespace penstock
