#include "format/text/value_speller.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/digits.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

char* PutText(std::string_view text, char* to) { return std::ranges::copy(text, to).out; }

// bcp's rule: 17 digits, with no zeros at the end, and an exponent only where that would not leave them all.
template <class Real>
std::string SpellAsBcp(Real value) {
  int precision = sizeof value == 8 ? 17 : 8;
  std::string text = Formatted("{:.{}e}", std::abs(value), precision - 1);
  if (ParseReal<Real>(text) != std::abs(value)) text = Formatted("{:.{}e}", std::abs(value), precision++);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  std::string digits = text.front() + text.substr(2, precision - 1);
  digits.resize(std::max<size_t>(1, digits.find_last_not_of('0') + 1));
  const std::string sign = std::signbit(value) ? "-" : "";
  if (exponent < 0 && std::ssize(digits) - exponent - 1 <= 17)
    return sign + "0." + std::string(-exponent - 1, '0') + digits;
  const size_t whole = exponent >= 0 && exponent < 17 ? exponent + 1 : 1;
  digits.resize(std::max(digits.size(), whole + 1), '0');
  digits.insert(whole, ".");
  return sign + digits + (exponent >= 0 && exponent < 17 ? "" : Formatted("E{:+}", exponent));
}

void ToUpper(std::string& text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
}

}  // namespace

ValueSpeller::ValueSpeller(Spelling spelling, const Column& column, const std::string& sql_dialect)
    : spelling_(spelling) {
  if (spelling != Spelling::kBcp || (!sql_dialect.empty() && sql_dialect != "sqlserver")) return;
  const std::string& type = column.source_type;
  if (type == "datetime") min_places_ = 3;
  if (type.starts_with("datetime2")) min_places_ = type.size() > 10 && IsDigit(type[10]) ? type[10] - '0' : 7;
  upper_case_ = type == "uniqueidentifier";
}

char* ValueSpeller::SpellDecimal(Int128 scaled, int scale, char* to) const {
  std::string text = FormatDecimal(scaled, scale);
  const size_t first = scaled < 0 ? 1 : 0;
  if (spelling_ == Spelling::kBcp && scale > 0 && text[first] == '0') text.erase(first, 1);
  return PutText(text, to);
}

char* ValueSpeller::SpellTime(int64_t day, int64_t nanos, char* to) const {
  constexpr int64_t kNanosPerSecond = kMicrosPerSecond * kNanosPerMicro;
  const auto seconds = static_cast<uint32_t>(nanos / kNanosPerSecond);
  const auto fraction = static_cast<uint32_t>(nanos % kNanosPerSecond);
  to = PutText(" 00:00:00.", PutDate(day, to));
  PutPair(seconds / 3600, to - 9);
  PutPair(seconds / 60 % 60, to - 6);
  PutPair(seconds % 60, to - 3);
  if (fraction == 0 && min_places_ == 0) return to - 1;
  const uint64_t digits = EightDigits(fraction / 10);
  Put(to, digits | kEightZeros);
  to[8] = static_cast<char>('0' + fraction % 10);
  return to + std::max(min_places_, fraction % 10 != 0 ? 9 : 8 - std::countl_zero(digits) / 8);
}

template <class Real>
char* ValueSpeller::SpellReal(Real value, char* to) const {
  if (spelling_ == Spelling::kBcp && std::isfinite(value)) return PutText(SpellAsBcp(value), to);
  return WriteReal(value, to);
}

template <class Use>
char* ValueSpeller::WithSpelling(const Vector& values, Use use) const {
  const auto each = [&]<class T>(T /*stored*/, auto spell) {
    return use([slots = values.values<T>(), spell] [[gnu::always_inline]] (size_t row, char* to) {
      return spell(slots[row], to);
    });
  };
  const auto integer = [] [[gnu::always_inline]] (int64_t value, char* to) { return PutInteger(value, to); };
  const auto real = [this](auto value, char* to) { return this->SpellReal(value, to); };
  switch (values.type().id) {
    case TypeId::kBoolean:
      if (spelling_ == Spelling::kBcp) return each(uint8_t(), integer);
      return each(uint8_t(), [](uint8_t value, char* to) {
        Put(to, Load<uint64_t>(value != 0 ? "true   " : "false  "));
        return to + (value != 0 ? 4 : 5);
      });
    case TypeId::kInt64:
      return each(int64_t(), integer);
    case TypeId::kFloat:
      return each(float(), real);
    case TypeId::kDouble:
      return each(double(), real);
    case TypeId::kDecimal: {
      const int scale = values.type().scale;
      const bool plain = scale == 0 || (scale <= 8 && spelling_ != Spelling::kBcp);
      const auto decimal = [this, scale, plain] [[gnu::always_inline]] (auto value, char* to) {
        const auto small = static_cast<int64_t>(value);
        if (!plain || small != value) return this->SpellDecimal(value, scale, to);
        return scale == 0 ? PutInteger(small, to) : PutScaled(small, scale, to);
      };
      if (values.storage() == Storage::kInt32) return each(int32_t(), decimal);
      return values.storage() == Storage::kInt64 ? each(int64_t(), decimal) : each(Int128(), decimal);
    }
    case TypeId::kDate:
      return each(int32_t(), [](int32_t day, char* to) { return PutDate(day, to); });
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz: {
      const bool zoned = values.type().id == TypeId::kTimestampTz && spelling_ != Spelling::kHive;
      return each(int64_t(), [this, zoned](int64_t micros, char* to) {
        const int64_t of_day = (micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay;
        to = SpellTime(FloorDivide(micros, kMicrosPerDay), of_day * kNanosPerMicro, to);
        return zoned ? PutText(spelling_ == Spelling::kBcp ? " +00:00" : "Z", to) : to;
      });
    }
    case TypeId::kTimestampNanos:
      return each(Int128(), [this](Int128 nanos, char* to) {
        const Int128 day = FloorDivide(nanos, kNanosPerDay);
        return SpellTime(static_cast<int64_t>(day), static_cast<int64_t>(nanos - day * kNanosPerDay), to);
      });
    default:
      return each(int32_t(), integer);
  }
}

char* ValueSpeller::SpellScalar(const Vector& values, size_t row, char* to) const {
  return WithSpelling(values, [=](auto spell) { return spell(row, to); });
}

char* ValueSpeller::SpellScalars(const Vector& values, size_t first, size_t end, std::string_view null, char* to,
                                 std::string_view* out, size_t stride) const {
  const auto* const valid = values.valid();
  return WithSpelling(values, [=](auto spell) {
    char* at = to;
    for (size_t row = first; row < end; ++row) {
      char* const start = at;
      if (valid[row] != 0) at = spell(row, at);
      out[(row - first) * stride] = valid[row] != 0 ? std::string_view(start, at) : null;
    }
    return at;
  });
}

std::string ValueSpeller::Spell(const Vector& values, size_t row) const {
  if (values.storage() != Storage::kBytes) {
    std::array<char, kMaxScalarBytes + 8> buffer{};
    return {buffer.data(), SpellScalar(values, row, buffer.data())};
  }
  const std::string_view bytes = values.StringAt(row);
  std::string text;
  if (values.type().id == TypeId::kString) {
    text = bytes;
  } else if (spelling_ == Spelling::kHive) {
    text.resize(simdutf::base64_length_from_binary(bytes.size()));
    simdutf::binary_to_base64(bytes.data(), bytes.size(), text.data());
  } else {
    text = (spelling_ == Spelling::kBcp ? "" : "\\x") + ToHex(bytes);
  }
  if (upper_case_ || (spelling_ == Spelling::kBcp && values.type().id == TypeId::kBinary)) ToUpper(text);
  return text;
}

}  // namespace penstock
