#include "format/orc/statistics.h"

#include <array>
#include <cmath>

#include "core/number.h"
#include "format/orc/wire.h"

namespace penstock::orc {
namespace {

// clang-format off
enum StatisticsField : uint8_t { kCount = 1, kIntegers, kReals, kStrings, kBooleans, kDecimals, kDates, kBinaries, kTimestamps, kHasNull };
// clang-format on
enum BoundsField : uint8_t { kMin = 1, kMax, kSum };
enum UtcBoundsField : uint8_t { kUtcMin = 3, kUtcMax };

Message Between(Int128 min, Int128 max) {
  return Message().Signed(kMin, static_cast<int64_t>(min)).Signed(kMax, static_cast<int64_t>(max));
}

Message OfIntegers(const OrcStatistics& values) {
  Message message = Between(values.min, values.max);
  const auto sum = static_cast<int64_t>(values.sum);
  return sum == values.sum ? message.Signed(kSum, sum) : message;
}

// Java compares these with NaN above all, and with -0.0 below 0.0, which a query takes for equal.
Message OfReals(const OrcStatistics& values) {
  const double min = values.real_min > values.real_max ? NAN : values.real_min;
  const double max = values.has_nan ? NAN : values.real_max;
  return Message().Real(kMin, min == 0 ? -0.0 : min).Real(kMax, max == 0 ? 0.0 : max).Real(kSum, values.real_sum);
}

// Old readers know only the first pair, and take it in their own zone.
Message OfTimestamps(const OrcStatistics& values) {
  constexpr int64_t kMillisPerDay = 86'400'000;
  return Between(values.min - kMillisPerDay, values.max + kMillisPerDay)
      .Signed(kUtcMin, static_cast<int64_t>(values.min))
      .Signed(kUtcMax, static_cast<int64_t>(values.max));
}

void AddBounds(const OrcStatistics& values, const Type& type, Message& out) {
  const auto sum = static_cast<int64_t>(values.sum);
  if (type.is_integer()) {
    out.Inner(kIntegers, OfIntegers(values));
  } else if (type.id == TypeId::kFloat || type.id == TypeId::kDouble) {
    out.Inner(kReals, OfReals(values));
  } else if (type.id == TypeId::kBoolean) {
    out.Inner(kBooleans, Message().Numbers(kOnlyField, std::array{static_cast<uint64_t>(sum)}));
  } else if (type.id == TypeId::kDecimal) {
    out.Inner(kDecimals, Message()
                             .Bytes(kMin, FormatDecimal(values.min, type.scale))
                             .Bytes(kMax, FormatDecimal(values.max, type.scale)));
  } else if (type.id == TypeId::kBinary) {
    out.Inner(kBinaries, Message().Signed(kOnlyField, sum));
  } else if (type.id == TypeId::kDate) {
    out.Inner(kDates, Between(values.min, values.max));
  } else if (type.is_temporal()) {
    out.Inner(kTimestamps, OfTimestamps(values));
  } else if (const auto bounds = values.strings.Shortened(type.id)) {
    // There are fields for bounds that were cut, but old readers take a missing minimum to mean that all is NULL.
    out.Inner(kStrings, Message().Bytes(kMin, bounds->first).Bytes(kMax, bounds->second).Signed(kSum, sum));
  }
}

}  // namespace

void OrcStatistics::Merge(const OrcStatistics& other) {
  count += other.count;
  has_null |= other.has_null;
  has_nan |= other.has_nan;
  Widen(other.min, other.max);
  sum += other.sum;
  real_min = std::min(real_min, other.real_min);
  real_max = std::max(real_max, other.real_max);
  real_sum += other.real_sum;
  strings.Merge(other.strings);
}

Message OrcStatistics::Encode(const Type& type) const {
  Message message;
  message.Number(kCount, count);
  if (count > 0) AddBounds(*this, type, message);
  return message.Number(kHasNull, has_null);
}

}  // namespace penstock::orc
