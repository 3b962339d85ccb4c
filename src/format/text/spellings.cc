#include "format/text/spellings.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/calendar.h"
#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::string_view TakeWhile(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

size_t GroupMarkAt(std::string_view text, char decimal_mark) {
  for (const std::string_view mark : {decimal_mark == ',' ? "." : ",", " ", "'", "\u00A0", "\u202F", "\u2019"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

// A figure of a date, or a month's name.
struct DatePart {
  int number = 0;
  size_t digits = 0;
  bool month = false;
};

DatePart TakeDatePart(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  DatePart part;
  const std::string_view digits = TakeWhile(text, kDigits);
  part.digits = digits.size();
  std::from_chars(digits.begin(), digits.end(), part.number);
  if (!digits.empty()) return part;
  const std::string_view word = TakeWhile(text, "abcdefghijlmnoprstuvy");
  const auto* const month = std::ranges::find_if(kMonths, [&](auto name) { return name.starts_with(word); });
  if (word.size() >= 3 && month != kMonths.end()) part = {static_cast<int>(month - kMonths.begin() + 1), 2, true};
  return part;
}

// " 3:04:05.6 pm utc" becomes " 15:04:05.6Z". What it does not know it leaves for ParseDateTime() to refuse.
std::string IsoTimeOfDay(std::string_view text) {
  if (text.empty()) return "";
  if (TakeWhile(text, ", t").empty()) return "?";
  const DatePart hour = TakeDatePart(text);
  const std::string_view rest = TakeWhile(text, "0123456789:.");
  text = Trim(text);
  int hours = hour.month || hour.digits == 0 || hour.digits > 2 ? 99 : hour.number;
  if (text.starts_with("am") || text.starts_with("pm")) {
    hours = hours < 1 || hours > 12 ? 99 : hours % 12 + (text.front() == 'p' ? 12 : 0);
    text = Trim(text.substr(2));
  }
  return Formatted(" {:02}{}{}", hours, rest, text == "z" || text == "utc" || text == "gmt" ? "Z" : text);
}

}  // namespace

std::string_view PlainNumber(std::string_view text, const FieldStyle& style, std::string& scratch) {
  text = Trim(text);
  constexpr std::string_view kPrintersMinus = "\u2212";
  const bool printers_minus = text.starts_with(kPrintersMinus);
  if (style.decimal_mark == '.' && !style.grouped && !printers_minus) return text;
  if (printers_minus) text.remove_prefix(kPrintersMinus.size());
  scratch = printers_minus ? "-" : TakeWhile(text, "+-");
  const std::string_view first = TakeWhile(text, kDigits);
  scratch += first;
  while (const size_t mark = GroupMarkAt(text, style.decimal_mark)) {
    text.remove_prefix(mark);
    const std::string_view group = TakeWhile(text, kDigits);
    if (!style.grouped || first.empty() || first.size() > 3 || first.front() == '0' || group.size() != 3) return {};
    scratch += group;
  }
  const size_t whole = scratch.size();
  scratch += text;
  if (text.starts_with(style.decimal_mark)) scratch[whole] = '.';
  return scratch;
}

NumberForm FormOf(std::string_view plain) {
  const bool negative = plain.starts_with('-');
  plain.remove_prefix(negative ? 1 : 0);
  if (plain == "NaN" || plain == "nan" || plain == "Infinity" || plain == "inf") return NumberForm::kReal;
  const std::string_view whole = TakeWhile(plain, kDigits);
  const bool point = plain.starts_with('.');
  plain.remove_prefix(point ? 1 : 0);
  const std::string_view fraction = TakeWhile(plain, kDigits);
  if ((whole.size() > 1 && whole.front() == '0') || (point ? fraction : whole).empty()) return NumberForm::kNone;
  if (plain.empty()) {
    // Only a real has a sign for zero.
    const bool zero = (whole.empty() || whole == "0") && fraction.find_first_not_of('0') == std::string_view::npos;
    if (negative && zero) return point ? NumberForm::kReal : NumberForm::kNone;
    return point ? NumberForm::kDecimal : NumberForm::kInteger;
  }
  if (TakeWhile(plain, "eE").size() != 1) return NumberForm::kNone;
  const size_t signs = TakeWhile(plain, "+-").size();
  const bool exponent = signs <= 1 && !TakeWhile(plain, kDigits).empty() && plain.empty();
  return exponent && (point || signs == 1) ? NumberForm::kReal : NumberForm::kNone;
}

bool SpellsDouble(std::string_view plain, double value) {
  std::array<char, 64> buffer{};
  const auto spelled = [&](auto... how) {
    return std::string_view(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, how...).ptr);
  };
  if (spelled() == plain && plain.contains('.')) return true;
  const std::optional<DecimalText> number = DecimalText::Parse(plain);
  if (!number) return true;  // It is not finite.
  const int64_t digits = std::clamp<int64_t>(number->significant_digits(), 1, 40);
  return number == DecimalText::Parse(spelled(std::chars_format::scientific)) ||
         number == DecimalText::Parse(spelled(std::chars_format::scientific, static_cast<int>(digits - 1)));
}

IsoTime ToIsoTime(std::string_view text, DateOrder order) {
  constexpr size_t kLongest = 64;
  text = Trim(text);
  if (ParseDateTime(text)) return {std::string(text)};
  if (text.size() > kLongest) return {};
  const std::string lower = Lower(text);
  text = lower;
  std::array<DatePart, 3> parts;
  std::array<std::string_view, 2> marks;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = TakeDatePart(text);
    if (i < marks.size()) marks[i] = TakeWhile(text, "-/., ");
  }
  const bool named = parts[0].month || parts[1].month;
  if (!named && (marks[0] != marks[1] || marks[0].size() != 1 || !std::string_view("-/.").contains(marks[0])))
    return {};
  IsoTime result;
  if (parts[0].digits != 4) {
    std::swap(parts[0], parts[2]);  // Now it is year, month and day, if the day came first.
    const bool day_first = named ? parts[1].month : parts[2].number > 12;
    const bool month_first = named ? parts[2].month : parts[1].number > 12;
    if (!named && day_first != month_first) result.shown = day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    // No one puts the month first between dots.
    if (order == DateOrder::kUnknown) order = marks[0] == "." ? DateOrder::kDayFirst : result.shown;
    result.ambiguous = !named && order == DateOrder::kUnknown && parts[1].number != parts[2].number;
    if (named ? month_first : order == DateOrder::kMonthFirst) std::swap(parts[1], parts[2]);
  }
  const auto short_figure = [](const DatePart& part) { return part.digits == 1 || part.digits == 2; };
  if (parts[0].digits != 4 || !short_figure(parts[1]) || !short_figure(parts[2]) || parts[2].month) return {};
  result.text = Formatted("{:04}-{:02}-{:02}{}", parts[0].number, parts[1].number, parts[2].number, IsoTimeOfDay(text));
  if (!ParseDateTime(result.text)) return {.shown = DateOrder::kUnknown};
  return result;
}

}  // namespace penstock
