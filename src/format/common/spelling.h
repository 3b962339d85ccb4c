#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.h"
#include "format/common/hybrid_calendar.h"

// Text for the values in files that no type of ours holds.
namespace penstock {

// 2020-01-02 03:04:05, with up to nine fractional digits.
std::string SpellTimestamp(Int128 nanos, Calendar calendar);
// 03:04:05, likewise.
std::string SpellTime(Int128 nanos);
// The 12 bytes of Parquet's INTERVAL or Avro's duration, in ISO 8601.
std::string SpellInterval(std::string_view bytes);
// 16 bytes.
std::string SpellUuid(std::string_view bytes);
// A big-endian integer of any length, in two's complement, divided by 10^scale.
std::string SpellDecimal(std::string_view bytes, int scale);

// The integer that SpellDecimal() takes; nothing if it takes more than 128 bits.
inline std::optional<Int128> FromBigEndian(std::string_view bytes) {
  const char sign = !bytes.empty() && (bytes.front() & 0x80) != 0 ? '\xFF' : '\0';
  while (bytes.size() > sizeof(Int128) && bytes.front() == sign) bytes.remove_prefix(1);
  if (bytes.size() > sizeof(Int128)) return std::nullopt;
  std::array<char, sizeof(Int128)> whole{};
  whole.fill(sign);
  Copy(whole.data() + whole.size() - bytes.size(), bytes.data(), bytes.size());
  const auto number = LoadBigEndian<Int128>(whole.data());
  return (number < 0) == (sign != 0) ? std::optional(number) : std::nullopt;
}

}  // namespace penstock
