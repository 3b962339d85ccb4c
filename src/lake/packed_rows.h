#pragma once

#include <cstdint>
#include <span>

#include "core/batch.h"

// Chosen rows of a batch as one run of bytes, which can wait in memory or on disk. The form never outlives the process.
namespace penstock {

void PackRows(const Batch& batch, std::span<const uint32_t> rows, Buffer& out);

// Appends the rows that were packed at `packed`, which lies in a Buffer, and returns where they end.
const char* UnpackRows(const char* packed, std::span<Vector> columns);

}  // namespace penstock
