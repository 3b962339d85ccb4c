#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.h"

// Dates in the proleptic Gregorian calendar, as days and microseconds since 1970. The years run far past the 32,767
// at which <chrono>'s calendar ends, since PostgreSQL's do.
namespace penstock {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
inline constexpr int32_t kFirstOrdinaryDay = -719'162;  // 0001-01-01
inline constexpr int32_t kLastOrdinaryDay = 2'932'896;  // 9999-12-31

template <class T>
constexpr T FloorDivide(T value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// The day with that date, if there is one. The year 0 is 1 BC.
std::optional<int64_t> DayOf(int64_t year, int month, int day);

// Reads exactly YYYY-MM-DD. For inner loops; ParseDateTime() takes every other form.
std::optional<int32_t> ParsePlainDate(std::string_view text);

struct DateTime {
  int64_t day = 0;
  int64_t micros_of_day = 0;
  bool finer_than_micros = false;  // Digits past the sixth were not all zero. They are dropped.
  std::optional<int32_t> utc_offset_seconds{};

  Int128 local_micros() const { return Int128{day} * kMicrosPerDay + micros_of_day; }
};

// Reads YYYY-MM-DD[(T| )HH:MM[:SS[.F]][Z|+HH[[:]MM[:SS]]]][ BC], as ISO 8601, SQLite and PostgreSQL write it.
std::optional<DateTime> ParseDateTime(std::string_view text);

// 2020-01-02. Years before 1 are 0000, -0001 and so on.
std::string FormatDate(int64_t day);
// 2020-01-02 03:04:05, with as many fractional digits as it takes.
std::string FormatTimestamp(Int128 micros);

// The rules of one time zone.
class TimeZone {
 public:
  TimeZone() = default;  // UTC
  // Takes a name such as Europe/Paris. Throws a usage error if there is none such.
  explicit TimeZone(std::string_view name);

  std::string_view name() const;
  Int128 ToLocal(Int128 utc_micros) const;
  // Nothing if the clocks skipped that time or showed it twice.
  std::optional<Int128> ToUtc(Int128 local_micros) const;

 private:
  const std::chrono::time_zone* zone_ = nullptr;
};

}  // namespace penstock
