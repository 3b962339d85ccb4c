#pragma once

#include "cli/arguments.h"
#include "core/cancel.h"

namespace penstock {

// Prints each table's outcome, and then throws if any failed.
void RunMigrateCommand(const Arguments& arguments, const CancelToken& cancel);

}  // namespace penstock
