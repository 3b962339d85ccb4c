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

struct ParquetOptions {
  std::string compression = "snappy";
  ParquetCompat compat = ParquetCompat::kCurrent;
};

// Throws a usage error for a compression that Parquet lacks.
std::unique_ptr<Format> MakeParquetFormat(const ParquetOptions& options);

}  // namespace penstock
