#pragma once

#include <cstdint>
#include <string_view>

#include "core/digits.h"

// The commonest spellings, for inner loops. Each returns false for all others, and may read 8 bytes past its text.
namespace penstock {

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
