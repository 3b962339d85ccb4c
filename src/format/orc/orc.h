#pragma once

#include <memory>

#include "format/format.h"

namespace penstock {

// Takes the settings compression and compat.
//
// liborc is not used. Its writer cannot share a file between threads, and it needs the machine's time zone files.
std::unique_ptr<Format> MakeOrcFormat(const FormatOptions& options);

}  // namespace penstock
