#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"

// Parquet's integer encodings, as its Encodings.md defines them. Each appends to `out`.
namespace penstock {

// The RLE/bit-packing hybrid, with no length before it. Every value must be below 2^width.
// T is uint8_t (levels, booleans) or uint32_t (dictionary indices).
template <class T>
void EncodeHybrid(std::span<const T> values, int width, Buffer& out);

// The hybrid's form of `count` equal values.
void EncodeRun(uint32_t value, size_t count, int width, Buffer& out);

// Booleans at a bit each.
void EncodeBits(std::span<const uint8_t> values, Buffer& out);

// Whether EncodeDeltas() takes values between these two. Wider ranges gain little, and their deltas would wrap
// around, which readers have handled in different ways.
template <class T>
bool SuitsDeltas(T min, T max) {
  return Int128{max} - min < Int128{1} << (sizeof(T) == 4 ? 30 : 55);
}

// DELTA_BINARY_PACKED. T is int32_t or int64_t.
template <class T>
void EncodeDeltas(std::span<const T> values, Buffer& out);

}  // namespace penstock
