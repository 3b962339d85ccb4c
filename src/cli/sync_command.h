#pragma once

#include "cli/arguments.h"
#include "core/cancel.h"

namespace penstock {

void RunSyncCommand(const Arguments& arguments, const CancelToken& cancel);

}  // namespace penstock
