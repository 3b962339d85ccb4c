#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/schema.h"

// The types of a new table's columns.
namespace penstock {

// `names` have blanks between them.
bool IsAmong(const std::string& name, std::string_view names);

// Whether the server can evaluate the expression, and so has the types and collations that it names.
using MysqlKnows = std::function<bool(const std::string& expression)>;
// For when there is no server to ask: it is taken to be a recent MySQL.
bool RecentMysqlKnows(const std::string& expression);

// A column from MySQL gets its own type and collation, where the server has them. Other text gets a collation that
// tells all strings apart, and its declared length as far as the limits on a key and a row allow. Throws if MySQL has
// no type for a column.
std::vector<std::string> MysqlTypesFor(const Schema& schema, const std::vector<std::string>& key,
                                       const MysqlKnows& knows = RecentMysqlKnows);

}  // namespace penstock
