#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "core/calendar.h"
#include "core/number.h"

// Numbers and dates to and from text, eight digits at a time, for inner loops. Each function may read or write up to 8
// bytes past its text.
namespace penstock {

// One to eight digits. This and the next return false for all other text.
inline bool ParseDigits(const char* text, size_t size, uint64_t& value) {
  uint64_t digits = (Load<uint64_t>(text) ^ 0x3030303030303030) << (64 - 8 * size);
  if (((digits | (digits + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) != 0) return false;
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  value = (digits * 10'000 + (digits >> 32)) & 0xFFFFFFFF;
  return true;
}

// [-]digits[.digits] times 10^scale, with no zero in front and at most 16 digits on either side, 18 in all.
// `places` gets the number of digits after the point.
[[gnu::always_inline]] inline bool ParsePlainScaled(const char* text, size_t size, size_t scale, int64_t& scaled,
                                                    size_t& places) {
  const auto parse = [](const char* at, size_t count, uint64_t& value) {
    if (count - 1 < 8) return ParseDigits(at, count, value);
    uint64_t high = 0;
    if (count - 1 >= 16 || !ParseDigits(at, count - 8, high) || !ParseDigits(at + count - 8, 8, value)) return false;
    value += high * 100'000'000;
    return true;
  };
  const size_t sign = *text == '-' ? 1 : 0;
  const char* const start = text + sign;
  size_t whole = size - sign;
  uint64_t fraction = 0;
  places = scale;  // Most have all of them.
  if (scale > 0) {
    if (whole <= scale || start[whole - scale - 1] != '.') {
      places = whole - std::min(whole, std::string_view(start, whole).find('.') + 1);
      if (places == whole) places = 0;
    }
    if (places > scale || (places > 0 && !parse(start + whole - places, places, fraction))) return false;
    fraction *= static_cast<uint64_t>(kPowersOfTen[scale - places]);
    whole -= places > 0 ? places + 1 : 0;
  }
  uint64_t value = 0;
  if (size == 0 || whole + scale > 18 || !parse(start, whole, value) || (*start == '0' && whole > 1)) return false;
  value = value * static_cast<uint64_t>(kPowersOfTen[scale]) + fraction;
  scaled = static_cast<int64_t>(sign != 0 ? 0 - value : value);
  return value != 0 || sign == 0;
}

inline bool ParsePlainScaled(const char* text, size_t size, size_t scale, int64_t& scaled) {
  size_t places = 0;
  return ParsePlainScaled(text, size, scale, scaled, places);
}

// The same, for text that has nothing readable after it.
inline bool ParseUnpaddedScaled(std::string_view text, size_t scale, int64_t& scaled) {
  std::array<char, 32> padded{};
  if (text.size() > padded.size() - 8) return false;
  Copy(padded.data(), text.data(), text.size());
  return ParsePlainScaled(padded.data(), text.size(), scale, scaled);
}

inline constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (int i = 0; i < 100; ++i) pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
  return pairs;
}();

inline char* PutPair(uint32_t number, char* to) {
  Put(to, kDigitPairs[number]);
  return to + 2;
}

// Eight digits with zeros in front, the first in the lowest byte; as numbers, not yet characters.
[[gnu::always_inline]] inline uint64_t EightDigits(uint64_t number) {
  uint64_t halves = number / 10'000 | number % 10'000 << 32;
  const uint64_t hundreds = (halves * 10'486 >> 20) & 0x0000007F0000007F;
  halves = hundreds | (halves - hundreds * 100) << 16;
  const uint64_t tens = (halves * 103 >> 10) & 0x000F000F000F000F;
  return tens | (halves - tens * 10) << 8;
}

inline constexpr uint64_t kEightZeros = 0x3030303030303030;

inline char* PutUnsigned(uint64_t number, char* to) {
  if (number >= 100'000'000) {
    to = PutUnsigned(number / 100'000'000, to);
    Put(to, EightDigits(number % 100'000'000) | kEightZeros);
    return to + 8;
  }
  const uint64_t digits = EightDigits(number);
  const int zeros = std::countr_zero(digits | uint64_t{1} << 56) / 8;
  Put(to, (digits | kEightZeros) >> 8 * zeros);
  return to + 8 - zeros;
}

inline char* PutInteger(int64_t number, char* to) {
  *to = '-';
  return PutUnsigned(number < 0 ? 0 - static_cast<uint64_t>(number) : number, to + (number < 0 ? 1 : 0));
}

// As FormatDate(), in at most 24 bytes.
char* PutDate(int64_t day, char* to);

}  // namespace penstock
