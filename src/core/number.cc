#include "core/number.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.h"

namespace penstock {
namespace {

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, std::ranges::find_if_not(text, IsDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

// Returns whether the sign was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

template <class Real>
std::string FormatShortest(Real value) {
  std::array<char, 32> buffer{};
  return {buffer.data(), WriteReal(value, buffer.data())};
}

}  // namespace

std::optional<DecimalText> DecimalText::Parse(std::string_view text) {
  DecimalText number;
  number.negative_ = TakeSign(text);
  number.whole_ = TakeDigits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.fraction_ = TakeDigits(text);
  }
  if (number.whole_.empty() && number.fraction_.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = TakeSign(text);
    const std::string_view digits = TakeDigits(text);
    int32_t exponent = 0;
    if (std::from_chars(digits.begin(), digits.end(), exponent).ec != std::errc()) return std::nullopt;
    number.exponent_ = negative ? -int64_t{exponent} : exponent;
  }
  if (!text.empty()) return std::nullopt;

  int64_t high = std::ssize(number.whole_) - 1 + number.exponent_;
  int64_t low = number.exponent_ - std::ssize(number.fraction_);
  while (high >= low && number.DigitAt(high) == 0) --high;
  while (low < high && number.DigitAt(low) == 0) ++low;
  if (high >= low) {
    number.highest_ = high;
    number.lowest_ = low;
  }
  return number;
}

int DecimalText::DigitAt(int64_t power) const {
  const int64_t place = power - exponent_;
  if (place >= 0) return place < std::ssize(whole_) ? whole_[whole_.size() - 1 - place] - '0' : 0;
  return -place <= std::ssize(fraction_) ? fraction_[-place - 1] - '0' : 0;
}

int64_t DecimalText::integer_digits() const { return std::max<int64_t>(highest_ + 1, 0); }

int64_t DecimalText::scale() const { return std::max<int64_t>(std::ssize(fraction_) - exponent_, 0); }

std::optional<DecimalText::Scaled> DecimalText::ToScaled(int precision, int scale) const {
  if (integer_digits() > precision - scale) return std::nullopt;
  Int128 value = 0;
  for (int64_t power = highest_; power >= -scale; --power) value = value * 10 + DigitAt(power);
  if (DigitAt(-scale - 1) >= 5) ++value;
  if (value >= kPowersOfTen[precision]) return std::nullopt;
  return Scaled{negative_ ? -value : value, lowest_ < -scale};
}

bool DecimalText::operator==(const DecimalText& other) const {
  if (highest_ != other.highest_ || lowest_ != other.lowest_) return false;
  for (int64_t power = highest_; power >= lowest_; --power) {
    if (DigitAt(power) != other.DigitAt(power)) return false;
  }
  return negative_ == other.negative_ || highest_ < lowest_;
}

std::string FormatDecimal(Int128 scaled, int scale) {
  UInt128 magnitude = scaled < 0 ? -static_cast<UInt128>(scaled) : static_cast<UInt128>(scaled);
  std::array<char, kMaxDecimalDigits + 4> buffer{};
  char* const end = buffer.data() + buffer.size();
  char* at = end;
  for (int digits = 0; magnitude > 0 || digits <= scale; ++digits) {
    if (digits == scale && scale > 0) *--at = '.';
    // Dividing 128 bits is a call, and dividing 64 a multiplication.
    const UInt128 rest = magnitude >> 64 == 0 ? static_cast<uint64_t>(magnitude) / 10 : magnitude / 10;
    *--at = static_cast<char>('0' + (magnitude - rest * 10));
    magnitude = rest;
  }
  if (scaled < 0) *--at = '-';
  return {at, end};
}

template <class Real>
char* WriteReal(Real value, char* to) {
  const auto put = [](std::string_view text, char* at) { return std::ranges::copy(text, at).out; };
  if (!std::isfinite(value)) return put(std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity", to);
  // Left to choose, to_chars spells out large whole numbers with all the digits of their binary value.
  const bool plain =
      value == 0 || (std::abs(value) >= Real{1e-4} && std::abs(value) < (sizeof value == 4 ? 1e7 : 1e15));
  char* const end =
      std::to_chars(to, to + 32, value, plain ? std::chars_format::fixed : std::chars_format::scientific).ptr;
  return plain && value == std::trunc(value) ? put(".0", end) : end;
}

template char* WriteReal(float, char*);
template char* WriteReal(double, char*);

std::string FormatReal(double value) { return FormatShortest(value); }
std::string FormatReal(float value) { return FormatShortest(value); }

template <class Real>
std::optional<Real> ParseReal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Real value{};
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template std::optional<float> ParseReal(std::string_view);
template std::optional<double> ParseReal(std::string_view);

}  // namespace penstock
