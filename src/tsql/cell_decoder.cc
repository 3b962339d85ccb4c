#include "tsql/cell_decoder.h"

#include "core/number.h"

namespace penstock {
namespace {

using Codec = CellDecoder::Codec;

void Convert(TdsCell cell, CellDecoder& to) { to.column->Append(ValueOfCell(to.field, cell, to.scratch)); }

void StoreBytes(TdsCell cell, CellDecoder& to) { to.vector->AppendString(cell); }

void StoreSpelling(TdsCell cell, CellDecoder& to) {
  to.vector->AppendString(ValueOfCell(to.field, cell, to.scratch).text);
}

void StoreBit(TdsCell cell, CellDecoder& to) { to.vector->Append<uint8_t>(*cell.data() != 0 ? 1 : 0); }

template <class Wire, class Stored>
void StoreNumber(TdsCell cell, CellDecoder& to) {
  to.vector->Append(static_cast<Stored>(Load<Wire>(cell.data())));
}

template <class Wire, class Stored>
void StoreScaled(TdsCell cell, CellDecoder& to) {
  const Int128 scaled = Load<Wire>(cell.data()).scaled();
  const Int128 limit = kPowersOfTen[to.vector->type().precision];
  if (scaled >= limit || scaled <= -limit) return Convert(cell, to);
  to.vector->Append(static_cast<Stored>(scaled));
}

void StoreDate(TdsCell cell, CellDecoder& to) {
  to.vector->Append<int32_t>(Load<TdsMoment>(cell.data()).day + kTdsFirstDay);
}

template <class Wire>
void StoreMicros(TdsCell cell, CellDecoder& to) {
  const int64_t ticks = Load<Wire>(cell.data()).ticks();
  if (ticks % kTicksPerMicro != 0) return Convert(cell, to);  // The column must widen for it.
  to.vector->Append<int64_t>(ticks / kTicksPerMicro);
}

template <class Wire>
void StoreNanos(TdsCell cell, CellDecoder& to) {
  to.vector->Append(Int128{Load<Wire>(cell.data()).ticks()} * kNanosPerTick);
}

// `least` is the narrowest type that holds every value.
template <class Wire>
Codec IntegerCodec(const Type& type, TypeId least) {
  if (!type.is_integer() || type.id < least) return Convert;
  return type.id == TypeId::kInt64 ? StoreNumber<Wire, int64_t> : StoreNumber<Wire, int32_t>;
}

template <class Wire>
Codec ScaledCodec(const Type& type, int scale) {
  if (type.id != TypeId::kDecimal || type.scale != scale) return Convert;
  if (type.storage() == Storage::kInt32) return StoreScaled<Wire, int32_t>;
  return type.storage() == Storage::kInt64 ? StoreScaled<Wire, int64_t> : StoreScaled<Wire, Int128>;
}

template <class Wire>
Codec TimestampCodec(const Type& type) {
  if (type.id == TypeId::kTimestamp) return StoreMicros<Wire>;
  return type.id == TypeId::kTimestampNanos ? StoreNanos<Wire> : Convert;
}

struct Smallmoney {
  int32_t value;
  int32_t scaled() const { return value; }
};

Codec ChooseCodec(const TdsField& field, const Type& type) {
  switch (field.type) {
    case TdsType::kBit:
      return type.id == TypeId::kBoolean ? StoreBit : Convert;
    case TdsType::kTinyint:
      return IntegerCodec<uint8_t>(type, TypeId::kInt16);
    case TdsType::kSmallint:
      return IntegerCodec<int16_t>(type, TypeId::kInt16);
    case TdsType::kInt:
      return IntegerCodec<int32_t>(type, TypeId::kInt32);
    case TdsType::kBigint:
      return IntegerCodec<int64_t>(type, TypeId::kInt64);
    case TdsType::kReal:
      return type.id == TypeId::kFloat ? StoreNumber<float, float> : Convert;
    case TdsType::kFloat:
      return type.id == TypeId::kDouble ? StoreNumber<double, double> : Convert;
    case TdsType::kDecimal:
      return ScaledCodec<TdsDecimal>(type, field.scale);
    case TdsType::kMoney:
      return ScaledCodec<TdsMoney>(type, kMoneyScale);
    case TdsType::kSmallmoney:
      return ScaledCodec<Smallmoney>(type, kMoneyScale);
    case TdsType::kDate:
      return type.id == TypeId::kDate ? StoreDate : Convert;
    case TdsType::kDatetime:
      return TimestampCodec<TdsDatetime>(type);
    case TdsType::kSmalldatetime:
      return TimestampCodec<TdsSmalldatetime>(type);
    case TdsType::kDatetime2:
      return TimestampCodec<TdsMoment>(type);
    case TdsType::kDatetimeoffset:
      if (type.id == TypeId::kTimestampTz) return StoreMicros<TdsMoment>;
      [[fallthrough]];
    case TdsType::kTime:
    case TdsType::kGuid:
      return type.id == TypeId::kString ? StoreSpelling : Convert;
    case TdsType::kText:
      return type.storage() == Storage::kBytes ? StoreBytes : Convert;
    case TdsType::kBinary:
      return type.id == TypeId::kBinary ? StoreBytes : Convert;
  }
  return Convert;
}

}  // namespace

void CellDecoder::Retarget() {
  vector = column->direct();
  codec = vector == nullptr ? Convert : ChooseCodec(field, vector->type());
}

}  // namespace penstock
