#pragma once

#include <string>
#include <vector>

#include "core/cancel.h"

namespace penstock {

// Runs one command line, given without the program's name. Returns its exit status, or throws Error.
[[nodiscard]] int RunCommand(const std::vector<std::string>& words, const CancelToken& cancel);

}  // namespace penstock
