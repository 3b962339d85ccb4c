#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.h"
#include "core/type.h"

namespace penstock {

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// A finite number of any length, as text spells it: [+-]digits[.digits][e[+-]digits]. It points into that text.
class DecimalText {
 public:
  static std::optional<DecimalText> Parse(std::string_view text);

  bool negative() const { return negative_; }
  // Digits before the point, leading zeros left out.
  int64_t integer_digits() const;
  // Digits after the point, trailing zeros included.
  int64_t scale() const;

  // The scale that it needs: 1 for 2.50, and -2 for 300. Zero needs less than any.
  int64_t fraction_digits() const { return highest_ < lowest_ ? std::numeric_limits<int64_t>::min() : -lowest_; }
  int64_t significant_digits() const { return highest_ - lowest_ + 1; }

  struct Scaled {
    Int128 value;
    bool rounded;
  };
  // The number times 10^scale, rounded half away from zero, or nothing if that takes more than `precision` digits.
  std::optional<Scaled> ToScaled(int precision, int scale) const;

  // Whether both spell the same number.
  bool operator==(const DecimalText& other) const;

 private:
  // The digit worth 10^power.
  int DigitAt(int64_t power) const;

  bool negative_ = false;
  std::string_view whole_;
  std::string_view fraction_;
  int64_t exponent_ = 0;
  // The powers of ten of the first and last digits that are not zero. For the number zero, highest_ < lowest_.
  int64_t highest_ = -1;
  int64_t lowest_ = 0;
};

std::string FormatDecimal(Int128 scaled, int scale);

// The shortest text that reads back as the same value. It has a point or an exponent, or is NaN or [-]Infinity.
std::string FormatReal(double value);
std::string FormatReal(float value);
// The same, into room for 32 bytes. Returns the end.
template <class Real>
char* WriteReal(Real value, char* to);

// Reads the whole of `text` as the nearest value; too large a number gives an infinity.
template <class Real>
std::optional<Real> ParseReal(std::string_view text);

}  // namespace penstock
