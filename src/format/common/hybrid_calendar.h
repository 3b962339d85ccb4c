#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

// Spark 2, and later versions in their LEGACY mode, count days in a calendar that is Julian until October 1582.
namespace penstock {

enum class Calendar : uint8_t { kGregorian, kHybrid };

inline constexpr int32_t kFirstGregorianDay = -141'427;  // 1582-10-15

// In a file's metadata. The second is there if the file was written in the LEGACY mode.
inline constexpr const char* kSparkVersionKey = "org.apache.spark.version";
inline constexpr const char* kSparkLegacyKey = "org.apache.spark.legacyDateTime";

// The major and minor numbers.
std::optional<std::pair<int, int>> ParseSparkVersion(std::string_view text);

// The date that the writer meant by that day. The Gregorian calendar may lack it, as it does 1500-02-29.
std::string SpellDate(int64_t day, Calendar calendar);

}  // namespace penstock
