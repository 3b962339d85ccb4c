#pragma once

#include <cstdint>
#include <span>

#include "core/column_builder.h"
#include "format/avro/reading.h"

namespace penstock {

// Appends the value at each of `starts` in `bytes`, which AvroScanner has passed.
void DecodeAvroColumn(const AvroReading& reading, const char* bytes, std::span<const uint32_t> starts,
                      ColumnBuilder& out);

}  // namespace penstock
