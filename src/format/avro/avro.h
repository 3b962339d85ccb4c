#pragma once

#include <cstdint>
#include <memory>

#include "format/format.h"

namespace penstock {

enum class AvroCompat : uint8_t {
  kCurrent,
  kHive,  // Timestamps in milliseconds, the only kind that Hive 2 and 3 know.
};

// Object container files. Takes the settings compression and compat.
std::unique_ptr<Format> MakeAvroFormat(const FormatOptions& options);

}  // namespace penstock
