#include "tsql/cell_encoder.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr std::string_view kBeyond = "is outside the range of";
constexpr std::string_view kRounded = "would be rounded by";
constexpr std::string_view kUnfit = "has no place in";

template <class Cell>
std::string_view Append(Vector& cells, const Cell& cell) {
  cells.AppendString({reinterpret_cast<const char*>(&cell), sizeof cell});
  return {};
}

Int128 IntegerAt(const Vector& values, size_t row) {
  if (values.storage() == Storage::kInt32) return values.values<int32_t>()[row];
  return values.storage() == Storage::kInt64 ? values.values<int64_t>()[row] : values.values<Int128>()[row];
}

template <class Cell>
bool Fits(Int128 number) {
  return number >= std::numeric_limits<Cell>::min() && number <= std::numeric_limits<Cell>::max();
}

std::string_view EncodeBit(const Vector& values, size_t row, const TsqlType& /*column*/, Vector& cells) {
  return Append(cells, values.values<uint8_t>()[row]);
}

template <class Cell>
std::string_view EncodeInteger(const Vector& values, size_t row, const TsqlType& /*column*/, Vector& cells) {
  const Int128 number = IntegerAt(values, row);
  return Fits<Cell>(number) ? Append(cells, static_cast<Cell>(number)) : kBeyond;
}

template <class Real>
std::string_view EncodeReal(const Vector& values, size_t row, const TsqlType& /*column*/, Vector& cells) {
  const Real number = values.values<Real>()[row];
  return std::isfinite(number) ? Append(cells, number) : kUnfit;
}

std::string_view EncodeDecimal(const Vector& values, size_t row, const TsqlType& column, Vector& cells) {
  const Int128 scaled = IntegerAt(values, row);
  if (scaled >= kPowersOfTen[column.precision] || scaled <= -kPowersOfTen[column.precision]) return kBeyond;
  // db-lib copies its own longer form of this, which the vector's padding allows.
  return Append(cells, TdsDecimal::Of(scaled, column.precision, column.scale));
}

std::string_view EncodeMoney(const Vector& values, size_t row, const TsqlType& /*column*/, Vector& cells) {
  const Int128 scaled = IntegerAt(values, row);
  return Fits<int64_t>(scaled) ? Append(cells, TdsMoney::Of(static_cast<int64_t>(scaled))) : kBeyond;
}

// A day since 1970, and the time of it. With an offset, both are in UTC.
struct Moment {
  int64_t day = 0;
  int64_t nanos = 0;
  int offset_minutes = 0;

  static Moment OfMicros(int64_t micros) {
    const int64_t day = FloorDivide(micros, kMicrosPerDay);
    return {day, static_cast<int64_t>(micros - Int128{day} * kMicrosPerDay) * kNanosPerMicro};
  }
  static Moment OfNanos(Int128 nanos) {
    const Int128 day = FloorDivide(nanos, kNanosPerDay);
    return {static_cast<int64_t>(day), static_cast<int64_t>(nanos - day * kNanosPerDay)};
  }
};

bool IsOrdinary(int64_t day) { return day >= kFirstOrdinaryDay && day <= kLastOrdinaryDay; }

std::string_view AppendMoment(const Moment& moment, const TsqlType& column, Vector& cells) {
  if (!IsOrdinary(moment.day)) return kBeyond;
  const auto day = static_cast<int32_t>(moment.day - kTdsFirstDay);
  const int64_t ticks = moment.nanos / kNanosPerTick;
  const auto append_if_same = [&](const auto& cell) {
    return moment.nanos % kNanosPerTick == 0 && cell.ticks() == moment.day * kTicksPerDay + ticks ? Append(cells, cell)
                                                                                                  : kRounded;
  };
  if (column.wire == TdsType::kDatetime) {
    const int64_t three_hundredths = std::min<int64_t>((ticks / 10'000 * 3 + 5) / 10, 86'400 * 300 - 1);
    return day < kFirstDatetimeDay ? kBeyond
                                   : append_if_same(TdsDatetime{day, static_cast<uint32_t>(three_hundredths)});
  }
  if (column.wire == TdsType::kSmalldatetime) {
    if (!std::in_range<uint16_t>(day)) return kBeyond;
    return append_if_same(TdsSmalldatetime{static_cast<uint16_t>(day), static_cast<uint16_t>(ticks / kTicksPerMinute)});
  }
  if (moment.nanos % static_cast<int64_t>(kPowersOfTen[9 - column.scale]) != 0) return kRounded;
  return Append(cells, TdsMoment{ticks, day, static_cast<int16_t>(moment.offset_minutes)});
}

std::string_view EncodeDays(const Vector& values, size_t row, const TsqlType& column, Vector& cells) {
  return AppendMoment({values.values<int32_t>()[row]}, column, cells);
}

std::string_view EncodeMicros(const Vector& values, size_t row, const TsqlType& column, Vector& cells) {
  return AppendMoment(Moment::OfMicros(values.values<int64_t>()[row]), column, cells);
}

std::string_view EncodeNanos(const Vector& values, size_t row, const TsqlType& column, Vector& cells) {
  return AppendMoment(Moment::OfNanos(values.values<Int128>()[row]), column, cells);
}

// Reads the two together as a date and time. Only a fraction of dozens of digits needs the heap.
std::optional<DateTime> ParseJoined(std::string_view first, std::string_view second) {
  std::array<char, 64> text{};
  if (first.size() + second.size() > text.size()) return ParseDateTime(std::string(first).append(second));
  return ParseDateTime({text.begin(), std::ranges::copy(second, std::ranges::copy(first, text.begin()).out).out});
}

std::string_view EncodeTime(const Vector& values, size_t row, const TsqlType& column, Vector& cells) {
  const std::optional<DateTime> time = ParseJoined("1970-01-01 ", values.StringAt(row));
  if (!time || time->utc_offset_seconds || time->day != 0 || time->micros_of_day >= kMicrosPerDay) return kUnfit;
  if (time->finer_than_nanos) return kRounded;
  return AppendMoment({0, time->micros_of_day * kNanosPerMicro + time->nanos_of_micro}, column, cells);
}

std::string_view EncodeLocalTime(const Vector& values, size_t row, const TsqlType& column, Vector& cells) {
  const std::string_view text = values.StringAt(row);
  // The server's own spelling has a blank before the offset.
  const bool blank = text.size() > 7 && text[text.size() - 7] == ' ' && !IsDigit(text[text.size() - 6]);
  const std::optional<DateTime> time =
      blank ? ParseJoined(text.substr(0, text.size() - 7), text.substr(text.size() - 6)) : ParseDateTime(text);
  if (!time) return kUnfit;
  if (!time->utc_offset_seconds) return "lacks the offset of a";
  const int64_t offset = *time->utc_offset_seconds;
  if (offset % 60 != 0 || std::abs(offset / 60) > kFurthestOffsetMinutes || !IsOrdinary(time->day)) return kBeyond;
  if (time->finer_than_nanos) return kRounded;
  Moment moment = Moment::OfNanos((time->local_micros() - Int128{offset} * kMicrosPerSecond) * kNanosPerMicro +
                                  time->nanos_of_micro);
  moment.offset_minutes = static_cast<int>(offset / 60);
  return AppendMoment(moment, column, cells);
}

std::string_view EncodeGuid(const Vector& values, size_t row, const TsqlType& /*column*/, Vector& cells) {
  std::string_view text = values.StringAt(row);
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  if (text.size() != kGuidCharacters || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-')
    return kUnfit;
  std::array<uint8_t, kGuidPlaces.size()> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int high = HexDigit(text[kGuidPlaces[i]]);
    const int low = HexDigit(text[kGuidPlaces[i] + 1]);
    if (high < 0 || low < 0) return kUnfit;
    bytes[i] = static_cast<uint8_t>(high << 4 | low);
  }
  return Append(cells, bytes);
}

}  // namespace

CellEncoder FindCellEncoder(const TsqlType& column, const Type& type) {
  if (column.wire == TdsType::kDatetime2 && type.id == TypeId::kTimestampNanos) return EncodeNanos;
  if (column.wire == TdsType::kDatetimeoffset && type.id == TypeId::kTimestampTz) return EncodeMicros;
  if (type != column.ours() && !(type.is_integer() && column.ours().is_integer())) return nullptr;
  switch (column.wire) {
    case TdsType::kBit:
      return EncodeBit;
    case TdsType::kTinyint:
      return EncodeInteger<uint8_t>;
    case TdsType::kSmallint:
      return EncodeInteger<int16_t>;
    case TdsType::kInt:
    case TdsType::kSmallmoney:
      return EncodeInteger<int32_t>;
    case TdsType::kBigint:
      return EncodeInteger<int64_t>;
    case TdsType::kReal:
      return EncodeReal<float>;
    case TdsType::kFloat:
      return EncodeReal<double>;
    case TdsType::kDecimal:
      return EncodeDecimal;
    case TdsType::kMoney:
      return EncodeMoney;
    case TdsType::kDate:
      return EncodeDays;
    case TdsType::kDatetime:
    case TdsType::kSmalldatetime:
    case TdsType::kDatetime2:
      return EncodeMicros;
    case TdsType::kTime:
      return EncodeTime;
    case TdsType::kDatetimeoffset:
      return EncodeLocalTime;
    case TdsType::kGuid:
      return EncodeGuid;
    default:
      return nullptr;
  }
}

}  // namespace penstock
