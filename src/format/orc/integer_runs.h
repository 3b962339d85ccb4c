#pragma once

#include <cstdint>
#include <span>

#include "format/orc/wire.h"

namespace penstock::orc {

constexpr size_t MaxEncodedBytes(size_t values) { return 64 + values * 10; }

// Writes from one to kMaxRun values in the run-length encoding of version 2, and returns the end.
char* EncodeIntegerRuns(std::span<const int64_t> values, Sign sign, char* out);

}  // namespace penstock::orc
