#include "format/common/hybrid_calendar.h"

#include <charconv>
#include <cstdlib>

#include "core/calendar.h"
#include "core/formatted.h"

namespace penstock {

std::optional<std::pair<int, int>> ParseSparkVersion(std::string_view text) {
  std::pair version(0, 0);
  const char* const end = text.data() + text.size();
  const char* const point = std::from_chars(text.data(), end, version.first).ptr;
  if (version.first == 0 || point == end) return std::nullopt;
  std::from_chars(point + 1, end, version.second);
  return version;
}

std::string SpellDate(int64_t day, Calendar calendar) {
  if (calendar == Calendar::kGregorian || day >= kFirstGregorianDay) return FormatDate(day);
  // Years that start in March end with their leap day, and any five of their months have 153 days.
  constexpr int64_t kMarchOfYearZero = -719'470;
  constexpr int64_t kDaysInFourYears = 1461;
  const int64_t days = day - kMarchOfYearZero;
  const int64_t years = FloorDivide(4 * days + 3, kDaysInFourYears);
  const int64_t day_of_year = days - FloorDivide(years * kDaysInFourYears, 4);
  const int64_t months = (5 * day_of_year + 2) / 153;
  const int64_t year = years + (months + 2) / 12;
  return Formatted("{}{:04}-{:02}-{:02}", year < 0 ? "-" : "", std::abs(year), (months + 2) % 12 + 1,
                   day_of_year - (153 * months + 2) / 5 + 1);
}

}  // namespace penstock
