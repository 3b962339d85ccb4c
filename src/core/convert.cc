#include "core/convert.h"

#include <cmath>
#include <limits>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

struct Range {
  Int128 min;
  Int128 max;
};

template <class T>
constexpr Range kRangeOf{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

Range ScaledRange(const Type& type) {
  switch (type.id) {
    case TypeId::kInt8:
      return kRangeOf<int8_t>;
    case TypeId::kInt16:
      return kRangeOf<int16_t>;
    case TypeId::kInt32:
      return kRangeOf<int32_t>;
    case TypeId::kInt64:
      return kRangeOf<int64_t>;
    default:
      return {1 - kPowersOfTen[type.precision], kPowersOfTen[type.precision] - 1};
  }
}

Converted Beyond(bool negative, Range limits) { return {Outcome::kBeyond, negative ? limits.min : limits.max}; }

Converted Within(Int128 value, bool rounded, Range range, Range limits) {
  if (value < range.min || value > range.max) return Beyond(value < 0, limits);
  return {rounded ? Outcome::kRounded : Outcome::kExact, value};
}

bool SpellsInfinity(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return EqualsIgnoringCase(text, "infinity") || EqualsIgnoringCase(text, "inf");
}

// Whether a number, written out again, would give this very text. 007, +7 and 7e0 would not.
bool IsPlainNumber(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const bool leading_zero = text.size() > 1 && text[0] == '0' && text[1] != '.';
  return !text.empty() && IsDigit(text.front()) && IsDigit(text.back()) && !leading_zero &&
         text.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

bool IsNonFinite(const Value& value) {
  if (value.kind == ValueKind::kReal) return !std::isfinite(value.real);
  if (value.kind == ValueKind::kNumber) return !DecimalText::Parse(value.text);
  return value.kind == ValueKind::kText && SpellsInfinity(value.text);
}

Converted Converter::Convert(const Value& value, const Type& type) {
  if (fit_ == Fit::kNothing) return {};
  switch (type.id) {
    case TypeId::kString:
    case TypeId::kBinary:
      return ToBytes(value, type.id);
    case TypeId::kBoolean:
      return ToBoolean(value);
    case TypeId::kFloat:
      return ToReal<float>(value);
    case TypeId::kDouble:
      return ToReal<double>(value);
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNanos:
      return ToTemporal(value, type.id);
    case TypeId::kList:
    case TypeId::kMap:
    case TypeId::kStruct:
      return {};
    default:
      return ToScaled(value, type);
  }
}

Converted Converter::ToBytes(const Value& value, TypeId id) {
  const std::string_view bytes = value.Spell(scratch_);
  if (id == TypeId::kString && ((value.kind == ValueKind::kBytes && fit_ == Fit::kNatural) || !IsUtf8(bytes)))
    return {};
  return {.outcome = Outcome::kExact, .bytes = bytes};
}

std::string_view Converter::SpellNumber(const Value& value) {
  switch (value.kind) {
    case ValueKind::kBoolean:
      if (fit_ == Fit::kNatural) return {};
      return value.integer != 0 ? "1" : "0";
    case ValueKind::kInteger:
    case ValueKind::kReal:
    case ValueKind::kNumber:
      return value.Spell(scratch_);
    case ValueKind::kText:
      if (fit_ == Fit::kCast) return Trim(value.text);
      return fit_ == Fit::kExact && IsPlainNumber(value.text) ? value.text : std::string_view();
    default:
      return {};
  }
}

Converted Converter::ToBoolean(const Value& value) {
  if (value.kind == ValueKind::kBoolean) return {Outcome::kExact, value.integer};
  if (value.kind == ValueKind::kText && fit_ != Fit::kNatural) {
    const std::string word = Lower(Trim(value.text));
    const bool cast = fit_ == Fit::kCast;
    if (word == "true" || (cast && (word == "t" || word == "yes" || word == "y"))) return {Outcome::kExact, 1};
    if (word == "false" || (cast && (word == "f" || word == "no" || word == "n"))) return {Outcome::kExact, 0};
  }
  const Converted number = ToScaled(value, {TypeId::kInt8});
  return number.outcome == Outcome::kExact && (number.integer == 0 || number.integer == 1) ? number : Converted{};
}

Converted Converter::ToScaled(const Value& value, const Type& type) {
  const Range range = ScaledRange(type);
  if (value.kind == ValueKind::kInteger && type.scale <= 18) {
    return Within(value.integer * kPowersOfTen[type.scale], false, range, range);
  }
  if (value.kind == ValueKind::kReal && type.is_integer()) {
    if (fit_ == Fit::kNatural || std::isnan(value.real)) return {};
    // A large real's shortest spelling is not its value, so this does not go through text.
    if (std::abs(value.real) > 1e30) return Beyond(value.real < 0, range);
    const double whole = std::round(value.real);
    return Within(static_cast<Int128>(whole), whole != value.real, range, range);
  }
  const std::string_view text = SpellNumber(value);
  const std::optional<DecimalText> number = DecimalText::Parse(text);
  if (!number) return SpellsInfinity(text) ? Beyond(text.starts_with('-'), range) : Converted{};
  // A column of prices keeps its two places even if the first rows are all whole.
  if (fit_ == Fit::kNatural && value.kind == ValueKind::kNumber && number->scale() > type.scale) return {};
  const auto scaled = number->ToScaled(kMaxDecimalDigits, type.scale);
  return scaled ? Within(scaled->value, scaled->rounded, range, range) : Beyond(number->negative(), range);
}

template <class Real>
Converted Converter::ToReal(const Value& value) {
  Real real{};
  bool exact = false;
  bool finite = true;
  if (value.kind == ValueKind::kReal) {
    real = static_cast<Real>(value.real);
    exact = real == value.real || std::isnan(real);
    finite = std::isfinite(value.real);
  } else if (value.kind == ValueKind::kInteger) {
    real = static_cast<Real>(value.integer);
    exact = static_cast<Int128>(real) == value.integer;
  } else {
    const std::string_view text = SpellNumber(value);
    const std::optional<Real> parsed = ParseReal<Real>(text);
    if (!parsed) return {};
    real = *parsed;
    const std::optional<DecimalText> number = DecimalText::Parse(text);
    finite = number.has_value();
    exact = !finite || number == DecimalText::Parse(FormatReal(real));
  }
  if (finite && std::isinf(real)) {
    return {.outcome = Outcome::kBeyond, .real = std::copysign(std::numeric_limits<Real>::max(), real)};
  }
  return {.outcome = exact ? Outcome::kExact : Outcome::kRounded, .real = real};
}

Converted Converter::ToTemporal(const Value& value, TypeId id) const {
  if (value.kind != ValueKind::kText) return {};
  const int64_t per_day = id == TypeId::kDate ? 1 : (id == TypeId::kTimestampNanos ? kNanosPerDay : kMicrosPerDay);
  // Infinities clamp to the years 1 and 9999, which every reader knows.
  const Range limits{Int128{kFirstOrdinaryDay} * per_day, (Int128{kLastOrdinaryDay} + 1) * per_day - 1};
  const std::string_view text = fit_ == Fit::kCast ? Trim(value.text) : value.text;
  const std::optional<DateTime> time = ParseDateTime(text);
  if (!time) return SpellsInfinity(text) ? Beyond(text.starts_with('-'), limits) : Converted{};

  std::optional<Int128> micros = time->local_micros();
  if (time->utc_offset_seconds) {
    *micros -= Int128{*time->utc_offset_seconds} * kMicrosPerSecond;
    if (id != TypeId::kTimestampTz) {
      if (fit_ != Fit::kCast) return {};
      micros = zone_.ToLocal(*micros);
    }
  } else if (id == TypeId::kTimestampTz) {
    micros = fit_ == Fit::kNatural ? std::nullopt : zone_.ToUtc(*micros);
    if (!micros) return {.outcome = fit_ == Fit::kNatural ? Outcome::kUnfit : Outcome::kAmbiguous};
  }
  // To DuckDB the largest values mean infinity.
  constexpr Range kFinite{1 - kRangeOf<int64_t>.max, kRangeOf<int64_t>.max - 1};
  if (id == TypeId::kTimestampNanos) {
    return Within(*micros * kNanosPerMicro + time->nanos_of_micro, time->finer_than_nanos,
                  {kFinite.min * kNanosPerMicro, (kFinite.max + 1) * kNanosPerMicro - 1}, limits);
  }
  if (id != TypeId::kDate) return Within(*micros, time->finer_than_micros(), kFinite, limits);
  const bool rounded = *micros % kMicrosPerDay != 0 || time->finer_than_micros();
  return Within(FloorDivide(*micros, kMicrosPerDay), rounded, {1 - kRangeOf<int32_t>.max, kRangeOf<int32_t>.max - 1},
                limits);
}

}  // namespace penstock
