#pragma once

#include <cstdint>
#include <string_view>

#include "core/calendar.h"
#include "core/number.h"

// The commonest spellings, for inner loops. Each returns false for all others, and may read 8 bytes past its text.
namespace penstock {

// One to eight digits.
inline bool ParseDigits(const char* text, size_t size, uint64_t& value) {
  uint64_t digits = (Load<uint64_t>(text) ^ 0x3030303030303030) << (64 - 8 * size);
  if (((digits | (digits + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) != 0) return false;
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  value = (digits * 10'000 + (digits >> 32)) & 0xFFFFFFFF;
  return true;
}

// [-]digits[.digits] times 10^scale, with no zero in front and at most 16 digits on either side, 18 in all.
inline bool ParsePlainScaled(const char* text, size_t size, size_t scale, int64_t& scaled) {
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
  if (scale > 0) {
    // Most have all of their places.
    size_t places = scale;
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

// YYYY-MM-DD HH:MM:SS[.F], with a T for the blank or not, and up to six digits of fraction.
inline bool ParsePlainTimestamp(std::string_view text, int64_t& micros) {
  int32_t day = 0;
  if (text.size() < 19 || (text[10] != ' ' && text[10] != 'T') || !ParsePlainDate(text.substr(0, 10), day))
    return false;
  const uint64_t clock = Load<uint64_t>(&text[11]) ^ Load<uint64_t>("00:00:00");
  if (((clock | (clock + 0x06060F06060F0606)) & 0xF0F0F0F0F0F0F0F0) != 0) return false;
  const uint64_t pairs = clock * 10 + (clock >> 8);
  const int64_t hours = pairs & 0xFF;
  const int64_t minutes = pairs >> 24 & 0xFF;
  const int64_t seconds = pairs >> 48 & 0xFF;
  if (hours > 23 || minutes > 59 || seconds > 59) return false;
  micros = day * kMicrosPerDay + (hours * 3600 + minutes * 60 + seconds) * kMicrosPerSecond;
  if (text.size() == 19) return true;
  const size_t places = text.size() - 20;
  uint64_t fraction = 0;
  if (text[19] != '.' || places - 1 >= 6 || !ParseDigits(&text[20], places, fraction)) return false;
  micros += static_cast<int64_t>(fraction * kPowersOfTen[6 - places]);
  return true;
}

}  // namespace penstock
