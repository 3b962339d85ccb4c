#include "db/postgres/copy_encoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/calendar.h"
#include "core/error.h"
#include "core/formatted.h"
#include "core/infinity.h"
#include "core/number.h"
#include "core/text.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

// With its length. The longest that is not a string is a numeric: a header of 8 bytes and 11 digits of 2.
constexpr size_t kMaxFixedFieldBytes = 4 + 8 + 22;
// Rows that are written side by side. They stay in the processor's nearest cache.
constexpr size_t kTileRows = 64;

template <class T>
char* PutBigEndian(char* out, T value) {
  Put(out, std::byteswap(value));
  return out + sizeof value;
}

// NULLs are unpredictable, so this does not branch on them: the value may be written after the length all the same.
// Returns the end of the field.
char* PutLength(char* out, uint8_t valid, uint32_t length) {
  const uint32_t keep = 0U - valid;
  return PutBigEndian(out, length | ~keep) + (length & keep);
}

// A date or time that the shift takes below the server's range stays there, rather than wrapping round into it.
template <class Wire, Wire kShift>
Wire ToServerEpoch(Wire time) {
  constexpr Wire kLeast = std::numeric_limits<Wire>::min();  // The server's -infinity.
  if (time == InfiniteTime<Wire>(/*negative=*/true)) return kLeast;
  return time == InfiniteTime<Wire>(/*negative=*/false) ? time : std::max(time, kLeast + kShift + 1) - kShift;
}

template <class T, class Wire, Wire kShift = 0>
void WriteFixed(const Vector& values, size_t first, std::span<char*> ends) {
  const char* slot = values.values<char>() + first * sizeof(T);
  const uint8_t* valid = values.valid() + first;
  for (char*& end : ends) {
    auto wire = static_cast<Wire>(Load<T>(std::exchange(slot, slot + sizeof(T))));
    if constexpr (kShift != 0) wire = ToServerEpoch<Wire, kShift>(wire);
    char* const out = end;
    end = PutLength(out, *valid++, sizeof wire);
    PutBigEndian(out + 4, wire);
  }
}

template <bool kVersioned>
void WriteString(const Vector& values, size_t first, std::span<char*> ends) {
  const char* const bytes = values.bytes().data();
  const uint32_t* offset = values.offsets() + first;
  const uint8_t* valid = values.valid() + first;
  for (char*& end : ends) {
    const uint32_t start = *offset++;
    const uint32_t size = *offset - start;
    char* const out = end;
    end = PutLength(out, *valid++, size + (kVersioned ? 1 : 0));
    if (kVersioned) out[4] = 1;
    CopyPadded(out + (kVersioned ? 5 : 4), bytes + start, size);
  }
}

// A numeric is a list of digits in base 10,000, with the weight of the first. The last holds kSpare decimal places, or
// four.
template <class T, int kSpare>
void WriteNumeric(const Vector& values, size_t first, std::span<char*> ends) {
  using Magnitude = std::conditional_t<sizeof(T) == 16, UInt128, uint64_t>;
  constexpr auto kUnit = static_cast<uint32_t>(kPowersOfTen[kSpare > 0 ? kSpare : 4]);
  const int scale = values.type().scale;
  const T* slot = values.values<T>() + first;
  const uint8_t* valid = values.valid() + first;
  for (char*& end : ends) {
    const T value = *slot++;
    const Magnitude magnitude = value < 0 ? -static_cast<Magnitude>(value) : static_cast<Magnitude>(value);
    const Magnitude upper = magnitude / kUnit;
    char* const out = end;
    uint32_t count = 1;
    if (upper < 100'000'000) [[likely]] {
      const auto both = static_cast<uint32_t>(upper);
      count += (both > 0 ? 1 : 0) + (both >= 10'000 ? 1 : 0);
      // Leading zeros fall on the header, which is written after.
      PutBigEndian(out + 6 + 2 * count, both / 10'000 << 16 | both % 10'000);
    } else {
      for (Magnitude rest = upper; rest > 0; rest /= 10'000) ++count;
      char* digit = out + 10 + 2 * count;
      for (Magnitude rest = upper; rest > 0; rest /= 10'000)
        PutBigEndian(digit -= 2, static_cast<uint16_t>(rest % 10'000));
    }
    PutBigEndian(out + 10 + 2 * count, static_cast<uint16_t>(magnitude % kUnit * (10'000 / kUnit)));
    const auto weight = static_cast<uint16_t>(count - (scale + 3) / 4 - 1);
    PutBigEndian(out + 4, uint64_t{count} << 48 | uint64_t{weight} << 32 | (value < 0 ? 0x4000 << 16 : 0) | scale);
    end = PutLength(out, *valid++, 8 + 2 * count);
  }
}

template <class T>
auto NumericWriter(int scale) {
  return std::array{WriteNumeric<T, 0>, WriteNumeric<T, 1>, WriteNumeric<T, 2>, WriteNumeric<T, 3>}[scale % 4];
}

// PostgreSQL has no year 0, and writes those before it as BC.
std::string SpellTemporal(const Vector& values, size_t row) {
  const std::string text = values.Format(row);
  if (text.ends_with("infinity")) return text;
  const size_t year_end = text.find('-', 1);
  const int64_t year = std::stoll(text.substr(0, year_end));
  return year > 0 ? text : Formatted("{:04}{} BC", 1 - year, text.substr(year_end));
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
    if (type.storage() == Storage::kInt32) return NumericWriter<int32_t>(type.scale);
    return type.storage() == Storage::kInt64 ? NumericWriter<int64_t>(type.scale) : NumericWriter<Int128>(type.scale);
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
      {kPgFloat4, TypeId::kFloat, WriteFixed<int32_t, int32_t>},
      {kPgFloat8, TypeId::kDouble, WriteFixed<int64_t, int64_t>},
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
  for (size_t first = 0; first < batch.rows(); first += kTileRows) {
    EncodeTile(batch, first, std::min(kTileRows, batch.rows() - first), out);
  }
}

// Each row gets more room than it can need, each column is written by one loop, and then the gaps are closed.
void CopyEncoder::EncodeTile(const Batch& batch, size_t first, size_t rows, Buffer& out) const {
  // An odd number of cache lines keeps the rows out of each other's sets.
  const size_t room = (2 + fields_.size() * kMaxFixedFieldBytes + 2 * Buffer::kPadding) / 128 * 128 + 64;
  std::array<size_t, kTileRows + 1> starts{};
  for (size_t row = 0; row <= rows; ++row) starts[row] = row * room;
  for (const Vector* values : batch.columns) {
    if (!values->has_offsets()) continue;
    const uint32_t* const offsets = values->offsets() + first;
    for (size_t row = 0; row <= rows; ++row) starts[row] += offsets[row] - offsets[0];
  }
  char* const tile = out.Room(starts[rows]);
  std::array<char*, kTileRows> ends{};
  for (size_t row = 0; row < rows; ++row)
    ends[row] = PutBigEndian(tile + starts[row], static_cast<int16_t>(fields_.size()));
  for (size_t i = 0; i < fields_.size(); ++i) fields_[i](*batch.columns[i], first, std::span(ends).first(rows));
  char* at = ends[0];
  for (size_t row = 1; row < rows; ++row) at = std::copy(tile + starts[row], ends[row], at);
  out.EndAt(at);
}

}  // namespace penstock
