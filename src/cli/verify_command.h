#pragma once

#include "cli/arguments.h"
#include "core/cancel.h"

namespace penstock {

// Prints what differs, and returns whether nothing does.
bool RunVerifyCommand(const Arguments& arguments, const CancelToken& cancel);

}  // namespace penstock
