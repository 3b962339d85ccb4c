#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "format/format.h"

namespace penstock {

enum class ParquetCompat : uint8_t {
  kCurrent,
  kHive,  // INT96 timestamps, fixed-length decimals and only the first encodings: for Hive 2 and 3, Impala, Spark 2.
};

// Takes the settings compression and compat.
std::unique_ptr<Format> MakeParquetFormat(const FormatOptions& options);

}  // namespace penstock
