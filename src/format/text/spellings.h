#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/text/dialect.h"

// Numbers and dates as people write them, turned into the one spelling that Converter reads.
namespace penstock {

// How a column's values are written.
struct FieldStyle {
  char decimal_mark = '.';
  bool grouped = false;        // The other mark, a blank or an apostrophe may set the thousands apart.
  bool doubtful_mark = false;  // 1,234 and 1.234 could be either.
  DateOrder date_order = DateOrder::kUnknown;
};

// The number with a point and no groups, which may lie in `scratch`. Empty if it is not written in that style.
std::string_view PlainNumber(std::string_view text, const FieldStyle& style, std::string& scratch);

enum class NumberForm : uint8_t {
  kNone,  // 007, +7 and 1E5 are none: they are more often codes, whose spelling is their value.
  kInteger,
  kDecimal,
  kReal,  // With an exponent, or not finite.
};
NumberForm FormOf(std::string_view plain);

// Whether the number is some double, rounded to as many digits as it has; so that nothing is lost in reading it as one.
bool SpellsDouble(std::string_view plain, double value);

struct IsoTime {
  std::string text{};                     // Empty if it is not a date.
  bool ambiguous = false;                 // The day and the month could be the other way round.
  DateOrder shown = DateOrder::kUnknown;  // The order that its own figures prove.
};

// Takes 2020/1/2, 2.1.2020, 1/2/2020, 2-Jan-2020 and January 2, 2020, with or without a time such as 3:04 PM.
IsoTime ToIsoTime(std::string_view text, DateOrder order);

}  // namespace penstock
