#pragma once

#include <cstdint>
#include <string>

#include "core/calendar.h"
#include "core/formatted.h"

// MySQL can hold dates that no calendar has, such as 0000-00-00 and 1987-00-14. On their way to another MySQL table,
// they stand in a vector as days of some 270,000 years ago, which no date of MySQL's is.
namespace penstock {

inline constexpr int64_t kFirstOddDay = -100'000'000;

constexpr int64_t OddDay(int year, int month, int day) { return kFirstOddDay + (year * 16 + month) * 32 + day; }

// An empty string if the day is not one of those.
inline std::string SpellOddDay(int64_t day) {
  if (day < kFirstOddDay || day > OddDay(9999, 15, 31)) return "";
  const int64_t packed = day - kFirstOddDay;
  return Formatted("{:04}-{:02}-{:02}", packed / 512, packed / 32 % 16, packed % 32);
}

}  // namespace penstock
