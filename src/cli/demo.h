#pragma once

#include <string>

#include "core/cancel.h"

namespace penstock {

// Generates a shop database and runs the main commands on it, in `directory`, or if that is empty in a temporary one
// that it removes. It changes the working directory.
void RunDemo(const std::string& directory, const CancelToken& cancel);

}  // namespace penstock
