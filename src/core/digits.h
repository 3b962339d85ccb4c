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

inline constexpr uint64_t kEightZeros = 0x3030303030303030;

// One to eight characters as the last bytes of a word, each less '0', with zeros in front.
inline uint64_t LoadDigits(const char* text, size_t size) {
  return (Load<uint64_t>(text) ^ kEightZeros) << (64 - 8 * size);
}

// The number that such a word spells. This and the next two return false for all other text.
inline bool JoinDigits(uint64_t digits, uint64_t& value) {
  if (((digits | (digits + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) != 0) return false;
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  value = (digits * 10'000 + (digits >> 32)) & 0xFFFFFFFF;
  return true;
}

// One to eight digits.
inline bool ParseDigits(const char* text, size_t size, uint64_t& value) {
  return JoinDigits(LoadDigits(text, size), value);
}

// [-]digits[.digits] times 10^scale, with no zero in front and at most 16 digits on either side, 18 in all.
// `places` gets the number of digits after the point.
[[gnu::always_inline]] inline bool ParsePlainScaled(const char* text, size_t size, size_t scale, int64_t& scaled,
                                                    size_t& places) {
  const auto parse = [] [[gnu::always_inline]] (const char* at, size_t count, uint64_t& value) {
    if (count - 1 < 8) return ParseDigits(at, count, value);
    uint64_t high = 0;
    if (count - 1 >= 16 || !ParseDigits(at, count - 8, high) || !ParseDigits(at + count - 8, 8, value)) return false;
    value += high * 100'000'000;
    return true;
  };
  const size_t sign = *text == '-' ? 1 : 0;
  const char* const start = text + sign;
  size_t whole = size - sign;
  uint64_t value = 0;
  places = scale;  // Most have all of them.
  if (scale > 0 && whole <= 8 && whole > scale + 1 && start[whole - scale - 1] == '.') {
    // The digits before the point move up over it.
    const uint64_t digits = LoadDigits(start, whole);
    const uint64_t after = ~uint64_t{0} << (64 - 8 * scale);
    if (!JoinDigits((digits & after) | (digits << 8 & ~after), value)) return false;
    whole -= scale + 1;
  } else {
    uint64_t fraction = 0;
    if (scale > 0) {
      if (whole <= scale || start[whole - scale - 1] != '.') {
        places = whole - std::min(whole, std::string_view(start, whole).find('.') + 1);
        if (places == whole) places = 0;
      }
      if (places > scale || (places > 0 && !parse(start + whole - places, places, fraction))) return false;
      fraction *= static_cast<uint64_t>(kPowersOfTen[scale - places]);
      whole -= places > 0 ? places + 1 : 0;
    }
    if (size == 0 || whole + scale > 18 || !parse(start, whole, value)) return false;
    value = value * static_cast<uint64_t>(kPowersOfTen[scale]) + fraction;
  }
  // One comparison, since either half alone could not be predicted.
  if ((static_cast<uint8_t>(*start ^ '0') | static_cast<uint8_t>(whole == 1)) == 0) return false;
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

// A number below 10^8, with zeros in front only to make up `least` digits.
[[gnu::always_inline]] inline char* PutShort(uint64_t number, int least, char* to) {
  const uint64_t digits = EightDigits(number);
  const int zeros = std::countr_zero(digits | uint64_t{1} << (64 - 8 * least)) / 8;
  Put(to, (digits | kEightZeros) >> 8 * zeros);
  return to + 8 - zeros;
}

[[gnu::always_inline]] inline char* PutUnsigned(uint64_t number, char* to) {
  constexpr uint64_t kEight = 100'000'000;
  if (number < kEight) return PutShort(number, 1, to);
  const uint64_t high = number / kEight;
  to = high < kEight ? PutShort(high, 1, to) : PutShort(high % kEight, 8, PutShort(high / kEight, 1, to));
  return PutShort(number % kEight, 8, to);
}

// A number divided by 10^scale, with all of its one to eight places.
[[gnu::always_inline]] inline char* PutScaled(int64_t scaled, int scale, char* to) {
  *to = '-';
  to += scaled < 0 ? 1 : 0;
  const uint64_t size = scaled < 0 ? 0 - static_cast<uint64_t>(scaled) : scaled;
  const uint64_t high = size / 100'000'000;
  const uint64_t digits = EightDigits(size % 100'000'000) | kEightZeros;
  if (high > 0 || scale == 8) to = PutUnsigned(high, to);
  const int zeros =
      high > 0 || scale == 8 ? 0 : std::countr_zero((digits ^ kEightZeros) | uint64_t{1} << (56 - 8 * scale)) / 8;
  Put(to, digits >> 8 * zeros);
  to += 8 - scale - zeros;
  *to = '.';
  Put(to + 1, digits >> 8 * (8 - scale));
  return to + 1 + scale;
}

[[gnu::always_inline]] inline char* PutInteger(int64_t number, char* to) {
  *to = '-';
  return PutUnsigned(number < 0 ? 0 - static_cast<uint64_t>(number) : number, to + (number < 0 ? 1 : 0));
}

// As FormatDate(), in at most 24 bytes.
char* PutDate(int64_t day, char* to);

}  // namespace penstock
