#pragma once

#include <array>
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
inline constexpr int64_t kNanosPerMicro = 1000;
inline constexpr int64_t kNanosPerDay = kMicrosPerDay * kNanosPerMicro;
inline constexpr int32_t kFirstOrdinaryDay = -719'162;  // 0001-01-01
inline constexpr int32_t kLastOrdinaryDay = 2'932'896;  // 9999-12-31

template <class T>
constexpr T FloorDivide(T value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// The day with that date, if there is one. The year 0 is 1 BC.
std::optional<int64_t> DayOf(int64_t year, int month, int day);

// Reads exactly YYYY-MM-DD, for inner loops. Returns false for all else, and for the year 0 and the 29th of February;
// ParseDateTime() takes those.
inline bool ParsePlainDate(std::string_view text, int32_t& day) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return false;
  const uint64_t digits = (Load<uint32_t>(text.data()) | uint64_t{Load<uint16_t>(&text[5])} << 32 |
                           uint64_t{Load<uint16_t>(&text[8])} << 48) ^
                          0x3030303030303030;
  if (((digits | (digits + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) != 0) return false;
  const uint64_t pairs = digits * 10 + (digits >> 8);
  const uint32_t year = (pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF);
  const uint32_t month = (pairs >> 32 & 0xFF) - 1;
  const uint32_t day_of_month = (pairs >> 48 & 0xFF) - 1;
  static constexpr std::array<uint32_t, 13> kDaysBefore = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  if (year == 0 || month >= 12 || day_of_month >= kDaysBefore[month + 1] - kDaysBefore[month]) return false;
  const uint32_t past_februaries = year - (month < 2 ? 1 : 0);
  const uint32_t leap_days = past_februaries / 4 - past_februaries / 100 + past_februaries / 400;
  day = kFirstOrdinaryDay + static_cast<int32_t>((year - 1) * 365 + leap_days + kDaysBefore[month] + day_of_month);
  return true;
}

struct DateTime {
  int64_t day = 0;
  int64_t micros_of_day = 0;
  int32_t nanos_of_micro = 0;
  bool finer_than_nanos = false;  // Digits past the ninth were not all zero. They are dropped.
  std::optional<int32_t> utc_offset_seconds{};

  bool finer_than_micros() const { return nanos_of_micro != 0 || finer_than_nanos; }
  Int128 local_micros() const { return Int128{day} * kMicrosPerDay + micros_of_day; }
};

// Reads YYYY-MM-DD[(T| )HH:MM[:SS[.F]][Z|+HH[[:]MM[:SS]]]][ BC], as ISO 8601, SQLite and PostgreSQL write it.
std::optional<DateTime> ParseDateTime(std::string_view text);

// 2020-01-02. Years before 1 are 0000, -0001 and so on.
std::string FormatDate(int64_t day);
// 2020-01-02 03:04:05, with as many fractional digits as it takes.
std::string FormatTimestamp(Int128 micros);
std::string FormatTimestampNanos(Int128 nanos);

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
