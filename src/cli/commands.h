#pragma once

#include <string>
#include <vector>

#include "core/cancel.h"

namespace penstock {

// Runs one command line, given without the program's name. Throws Error.
void RunCommand(const std::vector<std::string>& words, const CancelToken& cancel);

}  // namespace penstock
