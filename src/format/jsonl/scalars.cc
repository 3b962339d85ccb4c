#include "format/jsonl/scalars.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.h"
#include "format/text/plain_values.h"
#include "format/text/spellings.h"

namespace penstock {

std::optional<Int128> ReadScaled(std::string_view number, int scale) {
  if (int64_t scaled = 0; ParsePlainScaled(number.data(), number.size(), scale, scaled)) return scaled;
  const bool negative = number.starts_with('-');
  Int128 value = 0;
  int places = -1;
  for (const char c : number.substr(negative ? 1 : 0)) {
    if (c != '.' && (!IsDigit(c) || value >= kPowersOfTen[kMaxDecimalDigits - 1])) return std::nullopt;
    if (c != '.') value = value * 10 + (c - '0');
    if (c == '.' || places >= 0) ++places;
  }
  const int missing = scale - std::max(places, 0);
  if (missing < 0 || value >= kPowersOfTen[kMaxDecimalDigits - missing] || (negative && value == 0))
    return std::nullopt;
  return (negative ? -value : value) * kPowersOfTen[missing];
}

template <class Real>
std::optional<Real> ReadReal(std::string_view number) {
  const std::optional<Real> real = ParseReal<Real>(number);
  if (!real || !IsDigit(number.back())) return real;
  const bool short_and_sure = number.size() <= std::numeric_limits<Real>::digits10 + (number.contains('.') ? 1 : 0);
  if (short_and_sure && std::isnormal(*real)) return real;
  std::array<char, 32> shortest{};
  if (number == std::string_view(shortest.data(), WriteReal(*real, shortest.data()))) return real;
  // Java and C write a digit or two more than it takes. Yet more are a claim that no real can keep.
  const std::optional<DecimalText> digits = DecimalText::Parse(number);
  if (!digits || !std::isfinite(*real) || digits->significant_digits() > std::numeric_limits<double>::max_digits10)
    return std::nullopt;
  return SpellsDouble(number, *real) ? real : std::nullopt;
}

template std::optional<float> ReadReal(std::string_view);
template std::optional<double> ReadReal(std::string_view);

PlainTime ReadTime(std::string_view text) {
  constexpr size_t kDateBytes = 10;
  constexpr size_t kTimestampBytes = 19;
  if (text.size() < kDateBytes || text[4] != '-') return {};
  if (int32_t day = 0; ParsePlainDate(text, day)) return {TypeId::kDate, day};
  const size_t zone = text.ends_with('Z') ? 1 : text.ends_with("+00") ? 3 : text.ends_with("+00:00") ? 6 : 0;
  const std::string_view local = text.substr(0, text.size() - zone);
  const TypeId id = zone > 0 ? TypeId::kTimestampTz : TypeId::kTimestamp;
  if (int64_t micros = 0; ParsePlainTimestamp(local, micros)) return {id, micros};

  const bool whole = text.size() == kDateBytes || (local.size() >= kTimestampBytes && local[16] == ':');
  const std::optional<DateTime> time = whole && IsDigit(local.back()) ? ParseDateTime(local) : std::nullopt;
  if (!time || text[0] == '-' || text.starts_with("0000") || time->utc_offset_seconds || time->finer_than_nanos)
    return {};
  if (text.size() == kDateBytes) return {TypeId::kDate, time->day};
  if (!time->finer_than_micros()) return {id, time->local_micros()};
  if (zone > 0) return {};
  return {TypeId::kTimestampNanos, time->local_micros() * kNanosPerMicro + time->nanos_of_micro};
}

std::optional<std::string_view> FindRepeatedKey(const JsonToken& object) {
  thread_local std::vector<std::string_view> keys;
  keys.clear();
  ForEachMember(object, [&](std::string_view key, const JsonToken&) { keys.push_back(key); });
  std::ranges::sort(keys);
  const auto twice = std::ranges::adjacent_find(keys);
  return twice == keys.end() ? std::nullopt : std::optional(*twice);
}

}  // namespace penstock
