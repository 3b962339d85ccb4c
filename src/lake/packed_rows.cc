#include "lake/packed_rows.h"

#include <vector>

// The row count, then for each column: whether it has NULLs; if so, a validity byte for each row; then either the
// values that are not NULL, or each row's length followed by the strings' bytes or the lists' elements.
namespace penstock {
namespace {

template <class Visit>
auto WithSlotType(const Vector& vector, Visit visit) {
  switch (vector.slot_bytes()) {
    case 1:
      return visit(uint8_t{});
    case 4:
      return visit(uint32_t{});
    case 8:
      return visit(uint64_t{});
    default:
      return visit(UInt128{});
  }
}

template <class T>
void PackSlots(const Vector& vector, std::span<const uint32_t> rows, Buffer& out) {
  const char* const slots = vector.values<char>();
  const uint8_t* const valid = vector.valid();
  const bool nulls = vector.null_count() > 0;
  char* at = out.Room(rows.size() * sizeof(T));
  for (const uint32_t row : rows) {
    Put(at, Load<T>(slots + row * sizeof(T)));
    at += nulls ? valid[row] * sizeof(T) : sizeof(T);
  }
  out.EndAt(at);
}

void PackVector(const Vector& vector, std::span<const uint32_t> rows, Buffer& out) {
  out.AppendValue(vector.null_count() > 0);
  if (vector.null_count() > 0) {
    const uint8_t* const valid = vector.valid();
    for (auto* at = out.Extend<uint8_t>(rows.size()); const uint32_t row : rows) *at++ = valid[row];
  }
  if (!vector.has_offsets()) return WithSlotType(vector, [&]<class T>(T) { PackSlots<T>(vector, rows, out); });

  const uint32_t* const offsets = vector.offsets();
  uint32_t total = 0;
  for (char* at = out.Extend(rows.size() * sizeof total); const uint32_t row : rows) {
    total += offsets[row + 1] - offsets[row];
    Put(at, total);
    at += sizeof total;
  }
  if (vector.storage() == Storage::kList) {
    std::vector<uint32_t> items;
    items.reserve(total);
    for (const uint32_t row : rows) {
      for (uint32_t item = offsets[row]; item < offsets[row + 1]; ++item) items.push_back(item);
    }
    return PackVector(vector.child(), items, out);
  }
  const char* const bytes = vector.bytes().data();
  for (char* at = out.Extend(total); const uint32_t row : rows) {
    const uint32_t start = offsets[row];
    const uint32_t size = offsets[row + 1] - start;
    CopyPadded(at, bytes + start, size);
    at += size;
  }
}

template <class T>
const char* UnpackSlots(const char* in, size_t rows, size_t nulls, Vector::Tail<char> tail) {
  if (nulls == 0) {
    std::memcpy(tail.slots, in, rows * sizeof(T));
    return in + rows * sizeof(T);
  }
  for (size_t row = 0; row < rows; ++row) {
    const uint8_t valid = tail.valid[row];
    Put(tail.slots + row * sizeof(T), static_cast<T>(Load<T>(in) * valid));
    in += valid * sizeof(T);
  }
  return in;
}

const char* UnpackVector(const char* in, size_t rows, Vector& vector) {
  const Vector::Tail<char> tail = vector.Prepare<char>(rows);
  size_t nulls = 0;
  if (*in++ != 0) {
    std::memcpy(tail.valid, in, rows);
    for (size_t row = 0; row < rows; ++row) nulls += in[row] == 0 ? 1 : 0;
    in += rows;
  }
  if (!vector.has_offsets()) {
    vector.Added(rows, nulls);
    return WithSlotType(vector, [&]<class T>(T) { return UnpackSlots<T>(in, rows, nulls, tail); });
  }

  const uint32_t base = vector.offsets()[vector.size()];
  for (size_t i = 0; i < rows * sizeof base; i += sizeof base) Put(tail.slots + i, base + Load<uint32_t>(in + i));
  in += rows * sizeof base;
  vector.Added(rows, nulls);
  const uint32_t total = vector.offsets()[vector.size()] - base;
  if (vector.storage() == Storage::kList) return UnpackVector(in, total, vector.child());
  vector.bytes().Append(in, total);
  return in + total;
}

}  // namespace

void PackRows(const Batch& batch, std::span<const uint32_t> rows, Buffer& out) {
  out.AppendValue(static_cast<uint32_t>(rows.size()));
  for (const Vector* column : batch.columns) PackVector(*column, rows, out);
}

const char* UnpackRows(const char* packed, std::span<Vector> columns) {
  const auto rows = Load<uint32_t>(packed);
  packed += sizeof rows;
  for (Vector& column : columns) packed = UnpackVector(packed, rows, column);
  return packed;
}

}  // namespace penstock
