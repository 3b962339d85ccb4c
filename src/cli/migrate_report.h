#pragma once

#include "cli/arguments.h"
#include "migrate/migration.h"

namespace penstock {

// Throws afterwards if any table failed.
void PrintMigration(const Arguments& arguments, const std::vector<MigratedTable>& tables, double seconds);

}  // namespace penstock
