#include "format/text/type_guess.h"

#include <algorithm>
#include <set>

#include "core/calendar.h"
#include "core/number.h"
#include "core/text.h"
#include "format/text/seen_places.h"

namespace penstock {
namespace {

using Values = std::vector<std::string>;

std::optional<Type> NumberType(const Values& values, const FieldStyle& style) {
  // Prices and measurements have few places. More are what is left of a binary fraction.
  constexpr int64_t kMostDecimalPlaces = 9;
  NumberForm widest = NumberForm::kNone;
  int64_t whole = 0;
  int64_t scale = 0;
  bool doubles = true;
  std::string scratch;
  for (const std::string& value : values) {
    const std::string_view plain = PlainNumber(value, style, scratch);
    const NumberForm form = FormOf(plain);
    if (form == NumberForm::kNone) return std::nullopt;
    widest = std::max(widest, form);
    doubles = doubles && ((form != NumberForm::kReal && plain.size() <= 15) ||
                          SpellsDouble(plain, ParseReal<double>(plain).value_or(0)));
    if (const std::optional<DecimalText> number = DecimalText::Parse(plain)) {
      const std::optional<DecimalText::Scaled> integer = number->ToScaled(19, 0);
      const bool fits_64 = integer && integer->value == static_cast<int64_t>(integer->value);
      if (!fits_64) widest = std::max(widest, NumberForm::kDecimal);
      whole = std::max(whole, number->integer_digits());
      scale = std::max(scale, number->scale());
    }
  }
  if (widest == NumberForm::kInteger) return Type{TypeId::kInt64};
  if (doubles && (widest == NumberForm::kReal || scale > kMostDecimalPlaces)) return Type{TypeId::kDouble};
  if (widest == NumberForm::kReal || whole + scale > kMaxDecimalDigits) return std::nullopt;
  // Later values get a few digits of room.
  return Type::Decimal(whole + scale <= 15 ? 18 : kMaxDecimalDigits, static_cast<int>(scale));
}

std::optional<Type> TimeType(const Values& values, std::set<DateOrder>& orders) {
  TypeId widest = TypeId::kDate;
  size_t zoned = 0;
  std::set<DateOrder> shown;
  for (const std::string& value : values) {
    const IsoTime iso = ToIsoTime(value, DateOrder::kUnknown);
    const std::optional<DateTime> time = ParseDateTime(iso.text);
    if (!time || time->finer_than_nanos) return std::nullopt;
    if (iso.shown != DateOrder::kUnknown) shown.insert(iso.shown);
    if (iso.text.contains(':') && widest == TypeId::kDate) widest = TypeId::kTimestamp;
    if (time->finer_than_micros()) widest = TypeId::kTimestampNanos;
    zoned += time->utc_offset_seconds ? 1 : 0;
  }
  if (shown.size() > 1 || (zoned > 0 && (zoned < values.size() || widest == TypeId::kTimestampNanos)))
    return std::nullopt;
  orders = shown;
  return Type{zoned > 0 ? TypeId::kTimestampTz : widest};
}

// The ways in which a column could be numbers.
struct Readings {
  std::optional<Type> plain;
  std::optional<Type> grouped;  // 1,234.5
  std::optional<Type> comma;    // 1.234,5
};

constexpr FieldStyle kGrouped{.grouped = true};
constexpr FieldStyle kComma{.decimal_mark = ',', .grouped = true};

Readings ReadAsNumbers(const Values& values) {
  Readings readings{NumberType(values, {}), {}, {}};
  const auto has = [&](const char* marks) {
    return std::ranges::any_of(
        values, [&](const std::string& value) { return value.find_first_of(marks) != std::string::npos; });
  };
  // With blanks alone, or several dots alone, they may as well be telephone numbers or addresses.
  const bool unbreakable = has("\xA0\xAF");  // The last bytes of the blanks that only numbers have.
  if (!readings.plain && (has(",.") || unbreakable)) readings.grouped = NumberType(values, kGrouped);
  if (readings.plain ? has(".") : has(",") || unbreakable) readings.comma = NumberType(values, kComma);
  return readings;
}

// The mark that the columns prove, if they agree.
char FindDecimalMark(const std::vector<Readings>& columns, const TextDialect& dialect) {
  if (dialect.decimal_mark != '\0') return dialect.decimal_mark;
  std::set<char> marks;
  for (const Readings& column : columns) {
    const std::optional<Type>& point = column.plain ? column.plain : column.grouped;
    if (column.comma && !point) marks.insert(',');
    if (point && !column.comma && (!point->is_integer() || !column.plain)) marks.insert('.');
  }
  // Between commas, "1,2" is more often a list.
  if (dialect.delimiter == ",") marks.erase(',');
  return marks.size() == 1 ? *marks.begin() : '\0';
}

void ChooseNumber(const Readings& readings, char mark, const TextDialect& dialect, GuessedColumn& guess) {
  const auto choose = [&](const std::optional<Type>& type, FieldStyle style) {
    guess = {{.name = "", .type = type.value_or(Type()), .typing = Typing::kHinted}, style};
  };
  const bool only_comma =
      !readings.plain && !readings.grouped && dialect.delimiter != "," && dialect.decimal_mark != '.';
  // Another column's commas do not prove that this one's 48.137 is in thousands.
  if (readings.plain && mark == ',' && dialect.decimal_mark != ',') {
    return choose(readings.plain, {.doubtful_mark = readings.comma || readings.plain->is_integer()});
  }
  if (readings.comma && (mark == ',' || only_comma)) return choose(readings.comma, kComma);
  if (readings.plain)
    return choose(readings.plain, mark == ',' && readings.plain->is_integer() ? kComma : FieldStyle());
  if (readings.grouped && (mark == '.' || !readings.comma)) return choose(readings.grouped, kGrouped);
  if (readings.grouped) choose(readings.grouped, {.doubtful_mark = true});
}

bool PlacesGoTogether(const Values& values, const FieldStyle& style) {
  SeenPlaces places;
  std::string scratch;
  return std::ranges::all_of(values, [&](const std::string& value) {
    const std::string_view plain = PlainNumber(value, style, scratch);
    return plain.empty() || places.Add(SeenPlaces::WayOf(plain));
  });
}

}  // namespace

std::vector<GuessedColumn> GuessTypes(const std::vector<Values>& columns, const TextDialect& dialect) {
  std::vector<Readings> readings;
  readings.reserve(columns.size());
  for (const Values& values : columns) readings.push_back(values.empty() ? Readings() : ReadAsNumbers(values));
  const char mark = FindDecimalMark(readings, dialect);
  const auto is_boolean = [](const std::string& value) {
    return EqualsIgnoringCase(value, "true") || EqualsIgnoringCase(value, "false");
  };

  std::vector<GuessedColumn> guesses(columns.size());
  std::set<DateOrder> all_orders;
  for (size_t i = 0; i < columns.size(); ++i) {
    GuessedColumn& guess = guesses[i];
    if (dialect.decimal_mark == ',') guess.style = kComma;
    std::set<DateOrder> orders;
    if (columns[i].empty()) {
      guess.column.typing = Typing::kUnknown;
    } else if (std::ranges::all_of(columns[i], is_boolean)) {
      guess.column = {.name = "", .type = {TypeId::kBoolean}, .typing = Typing::kHinted};
    } else if (const std::optional<Type> time = TimeType(columns[i], orders)) {
      guess.column = {.name = "", .type = *time, .typing = Typing::kHinted};
      // No one puts the month first between dots, whatever other columns do.
      if (columns[i].front().find('.') < 3) guess.style.date_order = DateOrder::kDayFirst;
      if (!orders.empty()) guess.style.date_order = *orders.begin();
      all_orders.merge(orders);
      guess.respelled = !ParseDateTime(Trim(columns[i].front()));
    } else {
      ChooseNumber(readings[i], mark, dialect, guess);
      guess.respelled = guess.column.typing == Typing::kHinted && !readings[i].plain;
      // The style stays, for a destination whose column is one of numbers.
      if (guess.column.type.id == TypeId::kDecimal && !PlacesGoTogether(columns[i], guess.style)) guess.column = {};
    }
  }
  for (GuessedColumn& guess : guesses) {
    if (all_orders.size() == 1 && guess.style.date_order == DateOrder::kUnknown)
      guess.style.date_order = *all_orders.begin();
    if (dialect.date_order != DateOrder::kUnknown) guess.style.date_order = dialect.date_order;
  }
  return guesses;
}

}  // namespace penstock
