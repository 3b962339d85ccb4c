#pragma once

#include <string>
#include <vector>

#include "cli/dialects.h"
#include "engine/job.h"

namespace penstock {

// The statements, without semicolons, that make the report's tables as a load would. `to_table` is [SCHEMA.]NAME, or
// empty for the tables' own names. Throws for a name or a type that the dialect cannot have.
std::vector<std::string> CreateStatements(const Report& report, const Dialect& dialect, const std::string& to_table);

}  // namespace penstock
