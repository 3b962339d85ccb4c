#include "format/avro/row_encoder.h"

#include <algorithm>
#include <utility>

#include "core/calendar.h"
#include "core/error.h"
#include "core/formatted.h"
#include "format/avro/wire.h"

namespace penstock {
namespace {

enum class Coding : uint8_t {
  kByte,
  kInt32,
  kInt64,
  kFloat,
  kDouble,
  kBytes,
  kDecimal32,
  kDecimal64,
  kDecimal128,
  kMillis,
  kTimestampText,
  kList,
  kMap,
  kStruct,
};

// A vector, with what the inner loop needs at hand.
struct VectorView {
  Coding coding;
  const uint8_t* valid;
  const char* slots;
  const char* bytes;
  const Vector* vector;
  const std::string* column;
  std::vector<VectorView> children{};

  template <class T>
  T At(size_t row) const {
    return Load<T>(slots + row * sizeof(T));
  }
};

Coding CodingOf(const Type& type, AvroCompat compat) {
  if (compat == AvroCompat::kHive && type.is_temporal() && type.id != TypeId::kDate) return Coding::kMillis;
  const bool decimal = type.id == TypeId::kDecimal;
  switch (type.storage()) {
    case Storage::kByte:
      return Coding::kByte;
    case Storage::kInt32:
      return decimal ? Coding::kDecimal32 : Coding::kInt32;
    case Storage::kInt64:
      return decimal ? Coding::kDecimal64 : Coding::kInt64;
    case Storage::kInt128:
      return decimal ? Coding::kDecimal128 : Coding::kTimestampText;
    case Storage::kFloat:
      return Coding::kFloat;
    case Storage::kDouble:
      return Coding::kDouble;
    case Storage::kBytes:
      return Coding::kBytes;
    case Storage::kList:
      return type.is_list() ? Coding::kList : Coding::kMap;
    case Storage::kStruct:
      return Coding::kStruct;
  }
  std::unreachable();
}

// Adds to `room` the most that its values can take.
VectorView Describe(const Vector& vector, const std::string& column, AvroCompat compat, size_t& room) {
  VectorView view{CodingOf(vector.type(), compat), vector.valid(), vector.values<char>(),
                  vector.bytes().data(),           &vector,        &column};
  constexpr size_t kWideBytes = 40;  // A tag, a length, and a decimal's 16 bytes or a timestamp's text.
  room +=
      vector.bytes().size() + vector.size() * (vector.storage() == Storage::kInt128 ? kWideBytes : 1 + kMaxLongBytes);
  for (const Vector& child : vector.children()) view.children.push_back(Describe(child, column, compat, room));
  return view;
}

// In the fewest bytes that hold the value and its sign.
char* PutDecimal(char* to, int64_t value) {
  const int bytes = std::bit_width(static_cast<uint64_t>(value ^ (value >> 63))) / 8 + 1;
  *to = static_cast<char>(2 * bytes);
  Put(to + 1, std::byteswap(static_cast<uint64_t>(value) << (64 - 8 * bytes)));
  return to + 1 + bytes;
}

char* PutWideDecimal(char* to, Int128 value) {
  if (value == static_cast<int64_t>(value)) return PutDecimal(to, static_cast<int64_t>(value));
  const int bytes = std::bit_width(static_cast<UInt128>(value ^ (value >> 127))) / 8 + 1;
  *to = static_cast<char>(2 * bytes);
  Put(to + 1, std::byteswap(static_cast<UInt128>(value) << (128 - 8 * bytes)));
  return to + 1 + bytes;
}

[[gnu::noinline]] char* PutMillis(char* to, const VectorView& view, size_t row) {
  const bool fine = view.vector->storage() == Storage::kInt128;
  const Int128 nanos = fine ? view.At<Int128>(row) : 0;
  const auto micros = fine ? static_cast<int64_t>(nanos / kNanosPerMicro) : view.At<int64_t>(row);
  if (micros % 1000 == 0 && (!fine || nanos % kNanosPerMicro == 0)) return PutLong(to, micros / 1000);
  throw Error(ErrorKind::kData, Formatted("column {} holds {}, but Hive's timestamps in Avro have only milliseconds",
                                          *view.column, view.vector->Format(row)))
      .WithHint(Formatted("keep every digit with --cast {}=string, or with --format parquet", *view.column));
}

[[gnu::noinline]] char* PutTimestampText(char* to, Int128 nanos) {
  const std::string text = FormatTimestampNanos(nanos);
  return std::ranges::copy(text, PutLong(to, std::ssize(text))).out;
}

char* PutNested(char* to, const VectorView& view, size_t row);

[[gnu::always_inline]] inline char* PutValue(char* to, const VectorView& view, size_t row) {
  switch (view.coding) {
    case Coding::kByte:
      *to = view.At<char>(row) != 0 ? 1 : 0;
      return to + 1;
    case Coding::kInt32:
      return PutLong(to, view.At<int32_t>(row));
    case Coding::kInt64:
      return PutLong(to, view.At<int64_t>(row));
    case Coding::kFloat:
      Put(to, view.At<uint32_t>(row));
      return to + sizeof(float);
    case Coding::kDouble:
      Put(to, view.At<uint64_t>(row));
      return to + sizeof(double);
    case Coding::kBytes: {
      const auto start = view.At<uint32_t>(row);
      const uint32_t size = view.At<uint32_t>(row + 1) - start;
      const char* const from = view.bytes + start;
      if (size < 64) {
        *to++ = static_cast<char>(2 * size);
      } else {
        to = PutLong(to, size);
      }
      CopyPadded(to, from, size);
      return to + size;
    }
    case Coding::kDecimal32:
      return PutDecimal(to, view.At<int32_t>(row));
    case Coding::kDecimal64:
      return PutDecimal(to, view.At<int64_t>(row));
    case Coding::kDecimal128:
      return PutWideDecimal(to, view.At<Int128>(row));
    case Coding::kMillis:
      return PutMillis(to, view, row);
    case Coding::kTimestampText:
      return PutTimestampText(to, view.At<Int128>(row));
    case Coding::kList:
    case Coding::kMap:
    case Coding::kStruct:
      return PutNested(to, view, row);
  }
  std::unreachable();
}

[[gnu::always_inline]] inline char* PutNullable(char* to, const VectorView& view, size_t row) {
  const bool valid = view.valid[row] != 0;
  *to = valid ? 2 : 0;
  return valid ? PutValue(to + 1, view, row) : to + 1;
}

char* PutNested(char* to, const VectorView& view, size_t row) {
  if (view.coding == Coding::kStruct) {
    for (const VectorView& field : view.children) to = PutNullable(to, field, row);
    return to;
  }
  const VectorView& items = view.children.front();
  const auto start = view.At<uint32_t>(row);
  const auto end = view.At<uint32_t>(row + 1);
  if (end > start) to = PutLong(to, end - start);
  for (size_t item = start; item < end; ++item) {
    if (view.coding == Coding::kMap) to = PutValue(to, items.children.front(), item);
    to = PutNullable(to, view.coding == Coding::kMap ? items.children.back() : items, item);
  }
  *to = 0;
  return to + 1;
}

}  // namespace

void EncodeAvroRows(const Schema& schema, AvroCompat compat, const Batch& batch, Buffer& out) {
  size_t room = 0;
  std::vector<VectorView> columns;
  columns.reserve(batch.columns.size());
  for (const Vector* vector : batch.columns)
    columns.push_back(Describe(*vector, schema.columns[columns.size()].name, compat, room));
  char* to = out.Room(room);
  for (size_t row = 0, rows = batch.rows(); row < rows; ++row) {
    for (const VectorView& column : columns) to = PutNullable(to, column, row);
  }
  out.EndAt(to);
}

}  // namespace penstock
