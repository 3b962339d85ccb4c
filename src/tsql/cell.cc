#include "tsql/cell.h"

#include <cstdlib>
#include <utility>

#include "core/number.h"

namespace penstock {
namespace {

void AppendDigits(std::string& text, int64_t number, int digits) {
  text.append(digits, '0');
  for (size_t at = text.size(); digits-- > 0; number /= 10) text[--at] = static_cast<char>('0' + number % 10);
}

// With as many digits as the column declares, as the server spells it.
void AppendTime(std::string& text, int64_t ticks_of_day, int digits) {
  const int64_t seconds = ticks_of_day / kTicksPerSecond;
  AppendDigits(text, seconds / 3600, 2);
  AppendDigits(text += ':', seconds / 60 % 60, 2);
  AppendDigits(text += ':', seconds % 60, 2);
  if (digits == 0) return;
  AppendDigits(text += '.', ticks_of_day % kTicksPerSecond, kTdsSecondDigits);
  text.resize(text.size() - (kTdsSecondDigits - digits));
}

void AppendTimestamp(std::string& text, int64_t ticks, int digits) {
  const int64_t day = FloorDivide(ticks, kTicksPerDay);
  text += FormatDate(day);
  AppendTime(text += ' ', ticks - day * kTicksPerDay, digits);
}

void AppendLocalTime(std::string& text, const TdsMoment& moment, int digits) {
  AppendTimestamp(text, moment.ticks() + moment.offset_minutes * kTicksPerMinute, digits);
  AppendDigits(text += moment.offset_minutes < 0 ? '-' : '+', std::abs(moment.offset_minutes) / 60, 2);
  AppendDigits(text += ':', std::abs(moment.offset_minutes) % 60, 2);
}

void AppendGuid(std::string& text, const char* bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  text.assign(kGuidCharacters, '-');
  for (const size_t place : kGuidPlaces) {
    const auto byte = static_cast<uint8_t>(*bytes++);
    text[place] = kDigits[byte >> 4];
    text[place + 1] = kDigits[byte & 15];
  }
}

}  // namespace

Value ValueOfCell(const TdsField& field, TdsCell cell, std::string& scratch) {
  const char* const bytes = cell.data();
  if (bytes == nullptr) return {};
  scratch.clear();
  switch (field.type) {
    case TdsType::kBit:
      return Value::Boolean(*bytes != 0);
    case TdsType::kTinyint:
      return Value::Integer(Load<uint8_t>(bytes));
    case TdsType::kSmallint:
      return Value::Integer(Load<int16_t>(bytes));
    case TdsType::kInt:
      return Value::Integer(Load<int32_t>(bytes));
    case TdsType::kBigint:
      return Value::Integer(Load<int64_t>(bytes));
    case TdsType::kReal:
      return Value::Real(Load<float>(bytes), scratch = FormatReal(Load<float>(bytes)));
    case TdsType::kFloat:
      return Value::Real(Load<double>(bytes));
    case TdsType::kDecimal:
      return Value::Number(scratch = FormatDecimal(Load<TdsDecimal>(bytes).scaled(), field.scale));
    case TdsType::kMoney:
      return Value::Number(scratch = FormatDecimal(Load<TdsMoney>(bytes).scaled(), kMoneyScale));
    case TdsType::kSmallmoney:
      return Value::Number(scratch = FormatDecimal(Load<int32_t>(bytes), kMoneyScale));
    case TdsType::kText:
      return Value::Text(cell);
    case TdsType::kBinary:
      return Value::Bytes(cell);
    case TdsType::kDatetime:
      AppendTimestamp(scratch, Load<TdsDatetime>(bytes).ticks(), 3);
      break;
    case TdsType::kSmalldatetime:
      AppendTimestamp(scratch, Load<TdsSmalldatetime>(bytes).ticks(), 0);
      break;
    case TdsType::kDate:
      scratch = FormatDate(Load<TdsMoment>(bytes).day + kTdsFirstDay);
      break;
    case TdsType::kTime:
      AppendTime(scratch, Load<TdsMoment>(bytes).ticks_of_day, field.scale);
      break;
    case TdsType::kDatetime2:
      AppendTimestamp(scratch, Load<TdsMoment>(bytes).ticks(), field.scale);
      break;
    case TdsType::kDatetimeoffset:
      AppendLocalTime(scratch, Load<TdsMoment>(bytes), field.scale);
      break;
    case TdsType::kGuid:
      AppendGuid(scratch, bytes);
      break;
  }
  return Value::Text(scratch);
}

}  // namespace penstock
