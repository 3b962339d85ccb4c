#include "db/load/target.h"

#include <algorithm>
#include <cmath>

#include "core/formatted.h"
#include "core/infinity.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

// The digits after the last point, up to the last that is not zero.
int64_t FractionDigits(std::string_view text) {
  if (const std::optional<DecimalText> number = DecimalText::Parse(Trim(text))) return number->fraction_digits();
  const size_t point = text.rfind('.');
  if (point == std::string_view::npos) return 0;
  std::string_view digits = text.substr(point + 1);
  digits = digits.substr(0, digits.find_first_not_of("0123456789"));
  return static_cast<int64_t>(digits.find_last_not_of('0') + 1);
}

std::string_view WhyNotText(std::string_view text, TypeId type, const ValueLimits& limits) {
  constexpr std::string_view kTooLong = "is too long for";
  if (limits.bytes && text.size() > *limits.bytes) return kTooLong;
  if (type == TypeId::kBinary) return {};
  if (limits.characters && text.size() > *limits.characters) {
    if (limits.padded) text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (CountCharacters(text) > *limits.characters) return kTooLong;
  }
  if (limits.refuses_nul && text.contains('\0')) return "has a NUL character, and so no place in";
  if (!limits.only_characters.empty() && text.find_first_not_of(limits.only_characters) != std::string_view::npos) {
    return "is more than, or other than,";
  }
  if (limits.converts_numeric_text && DecimalText::Parse(Trim(text))) return "would be turned into a number by";
  if (limits.fraction_digits && FractionDigits(text) > *limits.fraction_digits) return "would be rounded by";
  return {};
}

std::string_view WhyNotNumber(const Vector& values, size_t row, const ValueLimits& limits) {
  const TypeId type = values.type().id;
  if (type == TypeId::kDouble || type == TypeId::kFloat) {
    const double real = type == TypeId::kDouble ? values.values<double>()[row] : values.values<float>()[row];
    if (limits.refuses_nan && std::isnan(real)) return "has no place in";
    if (limits.drops_sign_of_zero && real == 0 && std::signbit(real)) {
      return "would lose its sign (a --cast of the column to double allows that) in";
    }
  }
  if (limits.fraction_digits && (type == TypeId::kTimestamp || type == TypeId::kTimestampTz)) {
    const auto unit = static_cast<int64_t>(kPowersOfTen[6 - std::min(*limits.fraction_digits, 6)]);
    const int64_t micros = values.values<int64_t>()[row];
    return micros % unit != 0 && SpellInfinity(micros).empty() ? "would be rounded by" : "";
  }
  if (limits.fraction_digits && type == TypeId::kTimestampNanos) {
    const Int128 unit = kPowersOfTen[9 - std::min(*limits.fraction_digits, 9)];
    return values.values<Int128>()[row] % unit != 0 ? "would be rounded by" : "";
  }
  if (limits.fraction_digits && FractionDigits(values.Format(row)) > *limits.fraction_digits)
    return "would be rounded by";
  if (limits.significant_digits && type == TypeId::kDecimal && values.type().precision > *limits.significant_digits) {
    const std::string text = values.Format(row);
    const std::optional<DecimalText> number = DecimalText::Parse(text);
    if (number && number->significant_digits() > *limits.significant_digits) return "would be rounded by";
  }
  return {};
}

// Drops the limits that one look at the whole column shows to be kept, which spares a look at each value. Returns
// whether any is left.
bool NarrowLimits(const Vector& values, ValueLimits& limits) {
  const TypeId type = values.type().id;
  if (values.storage() == Storage::kBytes) {
    uint32_t longest = 0;
    const uint32_t* const offsets = values.offsets();
    for (size_t row = 0; row < values.size(); ++row) longest = std::max(longest, offsets[row + 1] - offsets[row]);
    limits.refuses_nul = limits.refuses_nul && values.bytes().view().contains('\0');
    return longest > std::min(limits.bytes.value_or(longest), limits.characters.value_or(longest)) ||
           limits.refuses_nul || !limits.only_characters.empty() || limits.converts_numeric_text ||
           limits.fraction_digits;
  }
  if (type == TypeId::kTimestamp || type == TypeId::kTimestampTz) return limits.fraction_digits.value_or(6) < 6;
  // NaN, and -0.0.
  const auto is_odd = [](double real) { return std::isnan(real) || std::bit_cast<int64_t>(real) == INT64_MIN; };
  const bool may_be_odd =
      (limits.refuses_nan || limits.drops_sign_of_zero) &&
      (type == TypeId::kFloat ||
       (type == TypeId::kDouble && std::ranges::any_of(std::span(values.values<double>(), values.size()), is_odd)));
  const bool may_be_long =
      limits.significant_digits && type == TypeId::kDecimal && values.type().precision > *limits.significant_digits;
  return may_be_odd || may_be_long || limits.fraction_digits;
}

std::optional<Violation> CheckLimits(const Vector& values, const TargetColumn& target) {
  if (values.type().is_list()) {
    std::optional<Violation> violation = CheckLimits(values.child(), target);
    const std::span offsets(values.offsets(), values.size() + 1);
    if (violation) violation->row = std::ranges::upper_bound(offsets, violation->row) - offsets.begin() - 1;
    return violation;
  }
  ValueLimits limits = target.limits;
  if (!NarrowLimits(values, limits)) return std::nullopt;
  const bool text = values.storage() == Storage::kBytes;
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.valid()[row] == 0) continue;
    const std::string_view why =
        text ? WhyNotText(values.StringAt(row), values.type().id, limits) : WhyNotNumber(values, row, limits);
    if (why.empty()) continue;
    return Violation{row,
                     Formatted("holds {}, which {} {}", Excerpt(values.Format(row)), why, target.column.source_type)};
  }
  return std::nullopt;
}

bool IsPlainNumber(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (text == "NaN" || digits == "Infinity") return true;
  const bool padded = digits.starts_with('+') || (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1]));
  return !padded && DecimalText::Parse(text);
}

// A numeric that is wider than our decimals is given text as it is, and PostgreSQL reads 007 as 7 and 1_0 as 10.
std::optional<Violation> CheckNumerals(const Vector& values, const TargetColumn& target) {
  // SQLite's numeric columns, which hold any text, hold NUL too.
  const bool parses = target.column.type.id == TypeId::kDecimal && target.limits.refuses_nul;
  if (!parses || values.storage() != Storage::kBytes) return std::nullopt;
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.valid()[row] == 0 || (values.type().id == TypeId::kString && IsPlainNumber(values.StringAt(row))))
      continue;
    return Violation{row, Formatted("holds {}, which is not a plain number, as is needed for {}",
                                    Excerpt(values.Format(row)), target.column.source_type)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> FindViolation(const Vector& values, const TargetColumn& target) {
  if (target.column.not_null && values.null_count() > 0) {
    const std::span valid(values.valid(), values.size());
    return Violation{static_cast<size_t>(std::ranges::find(valid, 0) - valid.begin()),
                     "is NULL, which the table does not allow"};
  }
  if (std::optional<Violation> violation = CheckNumerals(values, target)) return violation;
  return CheckLimits(values, target);
}

Error RowsLeftOut(int64_t rows) {
  return Error(ErrorKind::kDestination, "the server left out " + FormatCount(rows, "row"))
      .WithHint("a trigger or rule on the table may be skipping or redirecting them, or another session changed it");
}

Error BrokenForeignKey(const std::string& table, const std::string& row, const std::string& parent) {
  return Error(ErrorKind::kData,
               Formatted("a foreign key of {} would be broken: {} refers to no row of {}", table, row, parent))
      .WithHint("mend that row, or copy both tables in one run");
}

}  // namespace penstock
