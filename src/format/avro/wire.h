#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "core/bytes.h"

// Avro's binary encoding. Nothing here checks bounds, and each call may touch up to 10 bytes whatever the value.
namespace penstock {

inline constexpr std::string_view kAvroMagic = "Obj\x01";
inline constexpr size_t kAvroMarkerBytes = 16;
inline constexpr size_t kMaxLongBytes = 10;
// A row must be in memory all at once.
inline constexpr size_t kMaxAvroRowBytes = size_t{1} << 30;

// A long is its zigzag code in groups of seven bits, lowest first. The length is unpredictable, so up to eight bytes
// take no branch.
inline int64_t TakeLong(const char*& at) {
  const auto word = Load<uint64_t>(at);
  const uint64_t stops = ~word & 0x8080808080808080;
  uint64_t code = word & (stops ^ (stops - 1));
  code = (code & 0x007F007F007F007F) | (code & 0x7F007F007F007F00) >> 1;
  code = (code & 0x00003FFF00003FFF) | (code & 0x3FFF00003FFF0000) >> 2;
  code = (code & 0x000000000FFFFFFF) | (code & 0x0FFFFFFF00000000) >> 4;
  if (stops != 0) [[likely]] {
    at += std::countr_zero(stops) / 8 + 1;
  } else {
    code |= static_cast<uint64_t>(at[8] & 0x7F) << 56;
    const bool tenth = (at[8] & 0x80) != 0;
    if (tenth) code |= static_cast<uint64_t>(at[9]) << 63;
    at += tenth ? 10 : 9;
  }
  return static_cast<int64_t>((code >> 1) ^ (0 - (code & 1)));
}

// Whether the bytes that TakeLong() took held more than 64 bits.
inline bool IsOverlong(const char* start, const char* end) {
  return end == start + kMaxLongBytes && static_cast<uint8_t>(end[-1]) > 1;
}

// For tags and lengths, which nearly always take one byte.
inline int64_t TakeSmallLong(const char*& at) {
  const auto byte = static_cast<uint8_t>(*at);
  if ((byte & 0x81) != 0) return TakeLong(at);
  ++at;
  return byte >> 1;
}

inline std::string_view TakeBytes(const char*& at) {
  const auto size = static_cast<size_t>(TakeSmallLong(at));
  at += size;
  return {at - size, size};
}

inline uint64_t ToZigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

// Returns the end.
inline char* PutLong(char* to, int64_t value) {
  uint64_t code = ToZigzag(value);
  if (code >> 56 != 0) [[unlikely]] {
    for (; code > 0x7F; code >>= 7) *to++ = static_cast<char>(code | 0x80);
    *to = static_cast<char>(code);
    return to + 1;
  }
  const unsigned more = (static_cast<unsigned>(std::bit_width(code | 1)) - 1) / 7;
  code = (code & 0x000000000FFFFFFF) | (code << 4 & 0x0FFFFFFF00000000);
  code = (code & 0x00003FFF00003FFF) | (code << 2 & 0x3FFF00003FFF0000);
  code = (code & 0x007F007F007F007F) | (code << 1 & 0x7F007F007F007F00);
  Put(to, code | (0x8080808080808080 & ((uint64_t{1} << 8 * more) - 1)));
  return to + more + 1;
}

}  // namespace penstock
