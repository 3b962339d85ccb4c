#pragma once

#include <cstdint>
#include <string>

namespace parquet {
class FileMetaData;
}

// Spark 2, and later versions in their LEGACY mode, count days in a calendar that is Julian until October 1582.
namespace penstock {

enum class Calendar : uint8_t { kGregorian, kHybrid };

inline constexpr int32_t kFirstGregorianDay = -141'427;  // 1582-10-15

// The calendar of that leaf column's dates and timestamps.
Calendar CalendarOf(const parquet::FileMetaData& file, int leaf);

// The date that the writer meant by that day. The Gregorian calendar may lack it, as it does 1500-02-29.
std::string SpellDate(int64_t day, Calendar calendar);

}  // namespace penstock
