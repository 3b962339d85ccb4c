#include "db/odbc/value_decoder.h"

#include <charconv>

#include "core/calendar.h"
#include "core/digits.h"

namespace penstock {
namespace {

using enum OdbcKind;

constexpr size_t kTimeBytes = 64;
constexpr size_t kUnsizedNumberBytes = 256;  // Oracle's longest has 130 zeros and 40 digits.

void DecodeInteger(int64_t value, ColumnBuilder& out) {
  if (Vector* direct = out.direct()) {
    if (direct->type().id == TypeId::kInt64) return direct->Append(value);
    if (direct->type().id == TypeId::kInt32 && std::in_range<int32_t>(value))
      return direct->Append(static_cast<int32_t>(value));
  }
  out.Append(Value::Integer(value));
}

// Returns false if the decimal needs a closer look.
bool StoreDecimal(std::string_view text, ColumnBuilder& out) {
  Vector* direct = out.direct();
  int64_t scaled = 0;
  if (direct == nullptr || direct->type().id != TypeId::kDecimal ||
      !ParseUnpaddedScaled(text, direct->type().scale, scaled) ||
      std::abs(scaled) >= kPowersOfTen[direct->type().precision]) {
    return false;
  }
  if (direct->storage() == Storage::kInt32) direct->Append(static_cast<int32_t>(scaled));
  if (direct->storage() == Storage::kInt64) direct->Append(scaled);
  if (direct->storage() == Storage::kInt128) direct->Append(Int128{scaled});
  return true;
}

}  // namespace

OdbcValueDecoder::OdbcValueDecoder(const OdbcField& field, const OdbcDialect& dialect) : kind_(field.type.kind) {
  const std::optional<size_t>& length = field.type.length;
  if (kind_ == kBoolean) {
    c_type_ = SQL_C_BIT;
  } else if (field.type.column.type.is_integer() && dialect.firm_types) {
    c_type_ = SQL_C_SBIGINT;
  } else if (kind_ == kFloat || kind_ == kDouble) {
    c_type_ = kind_ == kFloat && !field.type.is_converted() ? SQL_C_FLOAT : SQL_C_DOUBLE;
  } else if (kind_ == kBinary) {
    c_type_ = SQL_C_BINARY;
    max_bytes_ = length.value_or(0);
  } else if (kind_ == kText) {
    c_type_ = SQL_C_WCHAR;
    max_bytes_ = 4 * length.value_or(0);  // A character may take two units.
  } else if (kind_ > kDecimal) {
    max_bytes_ = dialect.firm_types ? kTimeBytes : 0;
  } else if (length && dialect.firm_types) {
    max_bytes_ = *length + std::abs(field.type.scale) + 8;
  } else if (dialect.firm_lengths) {
    max_bytes_ = kUnsizedNumberBytes;
  }
  if (fixed_bytes() > 0) max_bytes_ = fixed_bytes();
}

size_t OdbcValueDecoder::fixed_bytes() const {
  if (c_type_ == SQL_C_SBIGINT || c_type_ == SQL_C_DOUBLE) return 8;
  return c_type_ == SQL_C_FLOAT ? 4 : (c_type_ == SQL_C_BIT ? 1 : 0);
}

void OdbcValueDecoder::Decode(std::string_view bytes, ColumnBuilder& out, Buffer& scratch) const {
  Vector* direct = out.direct();
  switch (c_type_) {
    case SQL_C_BIT:
      return out.Append(Value::Boolean(bytes.front() != 0));
    case SQL_C_SBIGINT:
      return DecodeInteger(Load<int64_t>(bytes.data()), out);
    case SQL_C_FLOAT:
      return DecodeReal(Load<float>(bytes.data()), out);
    case SQL_C_DOUBLE:
      return DecodeReal(Load<double>(bytes.data()), out);
    case SQL_C_BINARY:
      if (direct != nullptr && direct->type().id == TypeId::kBinary) return direct->AppendString(bytes);
      return out.Append(Value::Bytes(bytes));
    case SQL_C_WCHAR: {
      char* utf8 = scratch.Room(bytes.size() / 2 * 3);
      const std::string_view text(utf8, WriteUtf8(AsUtf16(bytes), utf8));
      if (direct != nullptr && direct->type().id == TypeId::kString) return direct->AppendString(text);
      return out.Append(Value::Text(text));
    }
    default:
      return DecodeText(bytes, out);
  }
}

void OdbcValueDecoder::DecodeReal(double value, ColumnBuilder& out) const {
  if (Vector* direct = out.direct(); direct != nullptr && direct->type().id == TypeId::kDouble)
    return direct->Append(value);
  if (kind_ == kDouble) return out.Append(Value::Real(value));
  const std::string spelling = FormatReal(static_cast<float>(value));
  out.Append(Value::Real(value, spelling));
}

void OdbcValueDecoder::DecodeText(std::string_view text, ColumnBuilder& out) const {
  if (kind_ > kDecimal) {
    Vector* direct = out.direct();
    int32_t day = 0;
    if (direct != nullptr && direct->type().id == TypeId::kDate && ParsePlainDate(text, day))
      return direct->Append(day);
    return out.Append(Value::Text(text));
  }
  int64_t integer = 0;
  if (out.source().type.is_integer() &&
      std::from_chars(text.begin(), text.end(), integer) == std::from_chars_result{text.end(), std::errc()}) {
    return DecodeInteger(integer, out);
  }
  if (!StoreDecimal(text, out)) out.Append(Value::Number(text));
}

}  // namespace penstock
