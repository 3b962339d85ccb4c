#include "db/mysql/row_decoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/formatted.h"
#include "db/mysql/odd_dates.h"
#include "db/mysql/types.h"

namespace penstock {
namespace {

using Slot = MysqlRowDecoder::Slot;
using Codec = MysqlRowDecoder::Codec;

// As the type that a codec stores: none, since each value goes through the column's converter.
struct Convert {};

[[noreturn]] void ThrowMalformed() { throw Error(ErrorKind::kSource, "MySQL sent a malformed row"); }

[[gnu::always_inline]] inline std::string_view Take(const char*& at, const char* end, size_t size) {
  if (size > static_cast<size_t>(end - at)) ThrowMalformed();
  return {std::exchange(at, at + size), size};
}

// A length below 251 is one byte. 252, 253 and 254 announce one of two, three and eight.
[[gnu::always_inline]] inline std::string_view TakeCounted(const char*& at, const char* end) {
  uint64_t size = static_cast<uint8_t>(Take(at, end, 1).front());
  if (size > 250) [[unlikely]] {
    if (size == 251 || size == 255) ThrowMalformed();
    const std::string_view length = Take(at, end, size == 254 ? 8 : size - 250);
    size = 0;
    std::memcpy(&size, length.data(), length.size());
  }
  return Take(at, end, size);
}

template <class Wire, class Stored>
const char* DecodeNumber(const char* at, const char* end, const Slot& slot) {
  const auto value = Load<Wire>(Take(at, end, sizeof(Wire)).data());
  if constexpr (!std::is_same_v<Stored, Convert>) {
    slot.vector->Append(static_cast<Stored>(value));
  } else if constexpr (std::is_floating_point_v<Wire>) {
    slot.column->Append(Value::Real(value, FormatReal(value)));
  } else if (slot.column->source().type.id == TypeId::kBoolean && (value == 0 || value == 1)) {
    slot.column->Append(Value::Boolean(value == 1));
  } else if (std::in_range<int64_t>(value)) {
    slot.column->Append(Value::Integer(static_cast<int64_t>(value)));
  } else {
    slot.column->Append(Value::Number(std::to_string(value)));
  }
  return at;
}

template <class Stored>
const char* DecodeDecimal(const char* at, const char* end, const Slot& slot) {
  const std::string_view text = TakeCounted(at, end);
  if constexpr (!std::is_same_v<Stored, Convert>) {
    const Type& type = slot.vector->type();
    int64_t scaled = 0;
    if (ParseUnpaddedScaled(text, type.scale, scaled) && std::abs(scaled) < kPowersOfTen[type.precision]) {
      slot.vector->Append(static_cast<Stored>(scaled));
      return at;
    }
  }
  slot.column->Append(Value::Number(text));
  return at;
}

const char* StoreBytes(const char* at, const char* end, const Slot& slot) {
  slot.vector->AppendString(TakeCounted(at, end));
  return at;
}

const char* ConvertBytes(const char* at, const char* end, const Slot& slot) {
  const std::string_view bytes = TakeCounted(at, end);
  slot.column->Append(slot.column->source().type.id == TypeId::kBinary ? Value::Bytes(bytes) : Value::Text(bytes));
  return at;
}

// Dates and times leave out the parts at their end that are zero.
template <size_t kSize>
std::array<uint8_t, kSize> AllParts(std::string_view bytes) {
  if (bytes.size() > kSize) ThrowMalformed();
  std::array<uint8_t, kSize> parts{};
  Copy(reinterpret_cast<char*>(parts.data()), bytes.data(), bytes.size());
  return parts;
}

// With as many digits as the column declares, as the server spells it.
std::string SpellFraction(uint32_t micros, const MysqlField& field) {
  std::string text = Formatted(".{:06}", micros);
  while (text.size() > field.decimals + 1 && text.back() == '0') text.pop_back();
  return text == "." ? "" : text;
}

// The year in two bytes, the month, day, hour, minute and second in one each, and the microseconds in four.
using DateParts = std::array<uint8_t, 11>;

// Returns false unless the date is odd, and the column is one that can carry it.
bool KeepOddDate(const DateParts& parts, const Slot& slot) {
  const int year = Load<uint16_t>(parts.data());
  if (!slot.field->keeps_odd_dates || slot.vector == nullptr || DayOf(year, parts[2], parts[3])) return false;
  const int64_t day = OddDay(year, parts[2], parts[3]);
  const int64_t micros = ((parts[4] * 60 + parts[5]) * 60 + parts[6]) * kMicrosPerSecond + Load<uint32_t>(&parts[7]);
  const TypeId type = slot.vector->type().id;
  if (type == TypeId::kDate && micros == 0) {
    slot.vector->Append(static_cast<int32_t>(day));
  } else if (type == TypeId::kTimestamp || type == TypeId::kTimestampTz) {
    slot.vector->Append<int64_t>(day * kMicrosPerDay + micros);
  } else {
    return false;
  }
  return true;
}

[[gnu::noinline]] void ConvertDate(std::string_view bytes, const Slot& slot) {
  const DateParts parts = AllParts<sizeof(DateParts)>(bytes);
  if (slot.field->zero_is_null && parts == DateParts{}) return slot.column->Append({});
  if (KeepOddDate(parts, slot)) return;
  std::string text = Formatted("{:04}-{:02}-{:02}", Load<uint16_t>(parts.data()), parts[2], parts[3]);
  if (slot.field->type != MYSQL_TYPE_DATE) {
    text += Formatted(" {:02}:{:02}:{:02}{}", parts[4], parts[5], parts[6],
                      SpellFraction(Load<uint32_t>(&parts[7]), *slot.field));
  }
  if (slot.column->source().type.id == TypeId::kTimestampTz && parts[2] != 0) text += 'Z';
  slot.column->Append(Value::Text(text));
}

template <class Stored>
bool StoreDate(std::string_view bytes, Vector& vector) {
  if (bytes.size() != 4 && bytes.size() != 7 && bytes.size() != 11) return false;
  const auto* const parts = reinterpret_cast<const uint8_t*>(bytes.data());
  const auto year = Load<uint16_t>(parts);
  const auto date = std::chrono::year(year) / parts[2] / parts[3];
  if (year > 9999 || !date.ok()) return false;
  const int64_t day = std::chrono::sys_days(date).time_since_epoch().count();
  const int64_t seconds = bytes.size() > 4 ? (parts[4] * 60 + parts[5]) * 60 + parts[6] : 0;
  const int64_t micros = seconds * kMicrosPerSecond + (bytes.size() > 7 ? Load<uint32_t>(parts + 7) : 0);
  vector.Append(static_cast<Stored>(std::is_same_v<Stored, int32_t> ? day : day * kMicrosPerDay + micros));
  return true;
}

template <class Stored>
const char* DecodeDate(const char* at, const char* end, const Slot& slot) {
  const std::string_view bytes = TakeCounted(at, end);
  if constexpr (!std::is_same_v<Stored, Convert>) {
    if (StoreDate<Stored>(bytes, *slot.vector)) return at;
  }
  ConvertDate(bytes, slot);
  return at;
}

// The sign in one byte, the days in four, the hour, minute and second in one each, and the microseconds in four.
const char* DecodeTime(const char* at, const char* end, const Slot& slot) {
  const auto parts = AllParts<12>(TakeCounted(at, end));
  const uint64_t hours = uint64_t{Load<uint32_t>(&parts[1])} * 24 + parts[5];
  slot.column->Append(Value::Text(Formatted("{}{:02}:{:02}:{:02}{}", parts[0] != 0 ? "-" : "", hours, parts[6],
                                            parts[7], SpellFraction(Load<uint32_t>(&parts[8]), *slot.field))));
  return at;
}

template <class Wire>
Codec IntegerCodec(const Vector* direct) {
  if (direct == nullptr) return DecodeNumber<Wire, Convert>;
  if (direct->storage() == Storage::kInt32) return DecodeNumber<Wire, int32_t>;
  return direct->storage() == Storage::kInt64 ? DecodeNumber<Wire, int64_t> : DecodeNumber<Wire, Int128>;
}

template <class Signed>
Codec IntegerCodec(const MysqlField& field, const Vector* direct) {
  return field.is_unsigned() ? IntegerCodec<std::make_unsigned_t<Signed>>(direct) : IntegerCodec<Signed>(direct);
}

Codec DecimalCodec(const Vector* vector) {
  if (vector == nullptr || vector->type().id != TypeId::kDecimal) return DecodeDecimal<Convert>;
  if (vector->storage() == Storage::kInt32) return DecodeDecimal<int32_t>;
  return vector->storage() == Storage::kInt64 ? DecodeDecimal<int64_t> : DecodeDecimal<Int128>;
}

Codec ChooseCodec(const MysqlField& field, const Type& planned, const Vector* vector) {
  // A vector of the field's own type holds each of its values as it is.
  const bool instant = field.type == MYSQL_TYPE_DATETIME && planned.id == TypeId::kTimestampTz;
  const Vector* direct =
      vector != nullptr && vector->type() == (instant ? planned : MapMysqlField(field).type) ? vector : nullptr;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
      return IntegerCodec<int8_t>(field, direct);
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
      return IntegerCodec<int16_t>(field, direct);
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
      return IntegerCodec<int32_t>(field, direct);
    case MYSQL_TYPE_LONGLONG:
      return IntegerCodec<int64_t>(field, direct);
    case MYSQL_TYPE_FLOAT:
      return direct != nullptr ? DecodeNumber<float, float> : DecodeNumber<float, Convert>;
    case MYSQL_TYPE_DOUBLE:
      return direct != nullptr ? DecodeNumber<double, double> : DecodeNumber<double, Convert>;
    case MYSQL_TYPE_NEWDECIMAL:
      return DecimalCodec(vector);
    case MYSQL_TYPE_DATE:
      return direct != nullptr ? DecodeDate<int32_t> : DecodeDate<Convert>;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return direct != nullptr ? DecodeDate<int64_t> : DecodeDate<Convert>;
    case MYSQL_TYPE_TIME:
      return DecodeTime;
    default:
      return vector != nullptr && vector->storage() == Storage::kBytes ? StoreBytes : ConvertBytes;
  }
}

}  // namespace

MysqlRowDecoder::MysqlRowDecoder(std::vector<MysqlField> fields, std::span<ColumnBuilder> columns)
    : fields_(std::move(fields)), columns_(columns) {
  // Planned bits are asked for as numbers.
  if (fields_.size() != columns_.size() || std::ranges::contains(fields_, MYSQL_TYPE_BIT, &MysqlField::type)) {
    throw Error(ErrorKind::kSource, "its columns changed after the copy was planned").WithHint("run this again");
  }
  ChooseCodecs();
}

void MysqlRowDecoder::ChooseCodecs() {
  slots_.clear();
  for (size_t i = 0; i < fields_.size(); ++i) {
    Vector* const vector = columns_[i].direct();
    slots_.push_back({ChooseCodec(fields_[i], columns_[i].source().type, vector), vector, &columns_[i], &fields_[i]});
  }
}

// A zero byte, a bitmap of the NULLs that starts at its third bit, and the other values.
void MysqlRowDecoder::Decode(std::string_view packet) {
  const char* at = packet.data();
  const char* const end = at + packet.size();
  const char* const nulls = Take(at, end, 1 + (slots_.size() + 9) / 8).data() + 1;
  for (size_t bit = 2; const Slot& slot : slots_) {
    if ((nulls[bit / 8] >> bit % 8 & 1) == 0) {
      at = slot.codec(at, end, slot);
    } else if (slot.vector != nullptr) {
      slot.vector->AppendNull();
    } else {
      slot.column->Append({});
    }
    ++bit;
  }
  if (at != end) ThrowMalformed();
}

}  // namespace penstock
