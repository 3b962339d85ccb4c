#include "db/postgres/copy_encoder.h"

#include <algorithm>
#include <array>
#include <format>

#include "core/calendar.h"
#include "core/error.h"
#include "core/infinity.h"
#include "core/number.h"
#include "core/text.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

// With its length. The longest that is not a string is a numeric: a header of 8 bytes and 11 digits of 2.
constexpr size_t kMaxFixedFieldBytes = 4 + 8 + 22;

template <class T>
char* PutBigEndian(char* out, T value) {
  Put(out, std::byteswap(value));
  return out + sizeof value;
}

// A date or time that the shift takes below the server's range stays there, rather than wrapping round into it.
template <class T, class Wire, Wire kShift = 0>
char* WriteFixed(const Vector& values, size_t row, char* out) {
  auto wire = static_cast<Wire>(values.values<T>()[row]);
  if constexpr (kShift != 0) {
    constexpr Wire kLeast = std::numeric_limits<Wire>::min();  // The server's -infinity.
    if (wire == InfiniteTime<Wire>(/*negative=*/true)) {
      wire = kLeast;
    } else if (wire != InfiniteTime<Wire>(/*negative=*/false)) {
      wire = std::max(wire, kLeast + kShift + 1) - kShift;
    }
  }
  return PutBigEndian(PutBigEndian<int32_t>(out, sizeof(Wire)), wire);
}

template <class Real, class Wire>
char* WriteReal(const Vector& values, size_t row, char* out) {
  return PutBigEndian(PutBigEndian<int32_t>(out, sizeof(Wire)), std::bit_cast<Wire>(values.values<Real>()[row]));
}

template <bool kVersioned>
char* WriteString(const Vector& values, size_t row, char* out) {
  const std::string_view text = values.StringAt(row);
  out = PutBigEndian(out, static_cast<int32_t>(text.size() + (kVersioned ? 1 : 0)));
  if (kVersioned) *out++ = 1;
  CopyPadded(out, text.data(), text.size());
  return out + text.size();
}

// A numeric is a list of digits in base 10,000, with the weight of the first.
template <class T>
char* WriteNumeric(const Vector& values, size_t row, char* out) {
  using Magnitude = std::conditional_t<sizeof(T) == 16, UInt128, uint64_t>;
  const T value = values.values<T>()[row];
  Magnitude rest = value < 0 ? -static_cast<Magnitude>(value) : static_cast<Magnitude>(value);
  const int scale = values.type().scale;
  std::array<uint16_t, 11> digits{};
  int count = 0;
  if (const int spare = scale % 4; spare > 0) {
    const auto unit = static_cast<uint32_t>(kPowersOfTen[spare]);
    digits[count++] = static_cast<uint16_t>(rest % unit * (10'000 / unit));
    rest /= unit;
  }
  for (; rest > 0; rest /= 10'000) digits[count++] = static_cast<uint16_t>(rest % 10'000);
  out = PutBigEndian<int32_t>(out, 8 + 2 * count);
  for (const int word : {count, count - (scale + 3) / 4 - 1, value < 0 ? 0x4000 : 0, scale}) {
    out = PutBigEndian(out, static_cast<int16_t>(word));
  }
  while (count > 0) out = PutBigEndian(out, digits[--count]);
  return out;
}

// PostgreSQL has no year 0, and writes those before it as BC.
std::string SpellTemporal(const Vector& values, size_t row) {
  const std::string text = values.Format(row);
  if (text.ends_with("infinity")) return text;
  const size_t year_end = text.find('-', 1);
  const int64_t year = std::stoll(text.substr(0, year_end));
  return year > 0 ? text : std::format("{:04}{} BC", 1 - year, text.substr(year_end));
}

// The value as the server's input function for its type reads it.
std::string Spell(const Vector& values, size_t row) {
  if (values.type().is_temporal()) return SpellTemporal(values, row);
  if (!values.type().is_list()) return values.Format(row);
  const Vector& items = values.child();
  std::string literal = "{";
  for (size_t item = values.offsets()[row]; item < values.offsets()[row + 1]; ++item) {
    if (literal.size() > 1) literal += ',';
    if (items.valid()[item] == 0) {
      literal += "NULL";
    } else if (items.type().is_list()) {
      literal += Spell(items, item);
    } else {
      literal += '"';
      for (const char c : Spell(items, item)) literal.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
      literal += '"';
    }
  }
  return literal + '}';
}

void AppendEscaped(std::string_view text, Buffer& out) {
  char* at = out.Room(2 * text.size());
  for (const char c : text) {
    const char escape = c == '\\' ? '\\' : (c == '\t' ? 't' : (c == '\n' ? 'n' : (c == '\r' ? 'r' : '\0')));
    if (escape != '\0') *at++ = '\\';
    *at++ = escape != '\0' ? escape : c;
  }
  out.EndAt(at);
}

void EncodeText(const Batch& batch, Buffer& out) {
  for (size_t row = 0; row < batch.rows(); ++row) {
    for (const Vector* values : batch.columns) {
      if (values->valid()[row] == 0) {
        out.Append("\\N");
      } else if (values->type().id == TypeId::kString) {
        AppendEscaped(values->StringAt(row), out);
      } else {
        AppendEscaped(Spell(*values, row), out);
      }
      out.AppendValue('\t');
    }
    out.data()[out.size() - 1] = '\n';
  }
}

}  // namespace

CopyEncoder::Field CopyEncoder::FindField(int64_t oid, const Type& type) {
  if (oid == kPgNumeric && (type.id == TypeId::kDecimal || type.is_integer())) {
    if (type.storage() == Storage::kInt32) return WriteNumeric<int32_t>;
    return type.storage() == Storage::kInt64 ? WriteNumeric<int64_t> : WriteNumeric<Int128>;
  }
  struct Codec {
    int64_t oid;
    TypeId type;
    Field write;
  };
  static constexpr auto kCodecs = std::to_array<Codec>({
      {kPgBool, TypeId::kBoolean, WriteFixed<uint8_t, uint8_t>},
      {kPgInt2, TypeId::kInt8, WriteFixed<int32_t, int16_t>},
      {kPgInt2, TypeId::kInt16, WriteFixed<int32_t, int16_t>},
      {kPgInt4, TypeId::kInt32, WriteFixed<int32_t, int32_t>},
      {kPgInt8, TypeId::kInt64, WriteFixed<int64_t, int64_t>},
      {kPgFloat4, TypeId::kFloat, WriteReal<float, int32_t>},
      {kPgFloat8, TypeId::kDouble, WriteReal<double, int64_t>},
      {kPgDate, TypeId::kDate, WriteFixed<int32_t, int32_t, kPgEpochDay>},
      {kPgTimestamp, TypeId::kTimestamp, WriteFixed<int64_t, int64_t, kPgEpochMicros>},
      {kPgTimestampTz, TypeId::kTimestampTz, WriteFixed<int64_t, int64_t, kPgEpochMicros>},
      {kPgBytea, TypeId::kBinary, WriteString<false>},
      {kPgText, TypeId::kString, WriteString<false>},
      {kPgVarchar, TypeId::kString, WriteString<false>},
      {kPgBpchar, TypeId::kString, WriteString<false>},
      {kPgJson, TypeId::kString, WriteString<false>},
      {kPgJsonb, TypeId::kString, WriteString<true>},
  });
  const auto* const codec =
      std::ranges::find_if(kCodecs, [&](const Codec& c) { return c.oid == oid && c.type == type.id; });
  return codec == kCodecs.end() ? nullptr : codec->write;
}

CopyEncoder::CopyEncoder(const std::vector<TargetColumn>& targets, const std::vector<Type>& types) {
  for (size_t i = 0; i < targets.size(); ++i)
    binary_ &= fields_.emplace_back(FindField(targets[i].code, types[i])) != nullptr;
}

void CopyEncoder::Begin(Buffer& out) const {
  // The signature, no flags and no extension.
  if (binary_) out.Append(std::string_view("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", 19));
}

void CopyEncoder::End(Buffer& out) const {
  if (binary_) out.AppendValue<int16_t>(-1);
}

void CopyEncoder::Encode(const Batch& batch, Buffer& out) const {
  if (!binary_) return EncodeText(batch, out);
  size_t bound = batch.rows() * (2 + fields_.size() * kMaxFixedFieldBytes);
  for (const Vector* values : batch.columns) bound += values->bytes().size();
  char* at = out.Room(bound);
  for (size_t row = 0, rows = batch.rows(); row < rows; ++row) {
    at = PutBigEndian(at, static_cast<int16_t>(fields_.size()));
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Vector& values = *batch.columns[i];
      at = values.valid()[row] != 0 ? fields_[i](values, row, at) : PutBigEndian<int32_t>(at, -1);
    }
  }
  out.EndAt(at);
}

}  // namespace penstock
