#include "lake/packed_rows.h"

#include <algorithm>
#include <bit>

// The row count, then for each column: a byte with its width and whether it has NULLs; if it has, a validity byte for
// each row; then either the values that are not NULL, or each row's length followed by the strings' bytes or the lists'
// elements; or a struct's fields, each as a column. Values and lengths are cut to that width, since what is spilled
// costs more to write than to narrow.
namespace penstock {
namespace {

constexpr uint8_t kHasNulls = 0x80;

// Floats pass as the integers of their bits.
template <class Visit>
auto WithSlotType(const Vector& vector, Visit visit) {
  switch (vector.slot_bytes()) {
    case 1:
      return visit(int8_t{});
    case 4:
      return visit(int32_t{});
    case 8:
      return visit(int64_t{});
    default:
      return visit(Int128{});
  }
}

template <class T>
uint8_t SignedWidth(const Vector& vector) {
  const char* const slots = vector.values<char>();
  T magnitudes = 0;
  for (size_t row = 0, rows = vector.size(); row < rows; ++row) {
    const T value = Load<T>(slots + row * sizeof(T));
    magnitudes |= value < 0 ? ~value : value;
  }
  return std::bit_width(static_cast<UInt128>(magnitudes)) / 8 + 1;
}

void MeasureVector(const Vector& vector, std::vector<uint8_t>& widths) {
  if (vector.storage() == Storage::kStruct) {
    widths.push_back(0);
    for (const Vector& field : vector.children()) MeasureVector(field, widths);
    return;
  }
  if (!vector.has_offsets()) {
    return widths.push_back(WithSlotType(vector, [&]<class T>(T) { return SignedWidth<T>(vector); }));
  }
  const uint32_t* const offsets = vector.offsets();
  uint32_t lengths = 0;
  for (size_t row = 0, rows = vector.size(); row < rows; ++row) lengths |= offsets[row + 1] - offsets[row];
  widths.push_back((std::bit_width(lengths | 1) + 7) / 8);
  if (vector.storage() == Storage::kList) MeasureVector(vector.child(), widths);
}

template <class T>
void PackSlots(const Vector& vector, std::span<const uint32_t> rows, size_t width, Buffer& out) {
  const char* const slots = vector.values<char>();
  const uint8_t* const valid = vector.valid();
  const bool nulls = vector.null_count() > 0;
  char* at = out.Room(rows.size() * width);
  for (const uint32_t row : rows) {
    Put(at, Load<T>(slots + row * sizeof(T)));
    at += nulls ? valid[row] * width : width;
  }
  out.EndAt(at);
}

void PackVector(const Vector& vector, std::span<const uint32_t> rows, const uint8_t*& widths, Buffer& out) {
  const size_t width = *widths++;
  out.AppendValue(static_cast<uint8_t>(width | (vector.null_count() > 0 ? kHasNulls : 0)));
  if (vector.null_count() > 0) {
    const uint8_t* const valid = vector.valid();
    for (auto* at = out.Extend<uint8_t>(rows.size()); const uint32_t row : rows) *at++ = valid[row];
  }
  if (vector.storage() == Storage::kStruct) {
    for (const Vector& field : vector.children()) PackVector(field, rows, widths, out);
    return;
  }
  if (!vector.has_offsets()) return WithSlotType(vector, [&]<class T>(T) { PackSlots<T>(vector, rows, width, out); });

  const uint32_t* const offsets = vector.offsets();
  size_t total = 0;
  for (char* at = out.Extend(rows.size() * width); const uint32_t row : rows) {
    const uint32_t length = offsets[row + 1] - offsets[row];
    Put(at, length);
    at += width;
    total += length;
  }
  if (vector.storage() == Storage::kList) {
    std::vector<uint32_t> items;
    items.reserve(total);
    for (const uint32_t row : rows) {
      for (uint32_t item = offsets[row]; item < offsets[row + 1]; ++item) items.push_back(item);
    }
    return PackVector(vector.child(), items, widths, out);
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
const char* UnpackSlots(const char* in, size_t rows, size_t nulls, size_t width, Vector::Tail<char> tail) {
  const size_t unused_bits = (sizeof(T) - width) * 8;
  const auto next = [&] { return static_cast<T>(static_cast<T>(Load<T>(in) << unused_bits) >> unused_bits); };
  if (nulls == 0) {
    for (size_t row = 0; row < rows; ++row, in += width) Put(tail.slots + row * sizeof(T), next());
    return in;
  }
  for (size_t row = 0; row < rows; ++row) {
    const uint8_t valid = tail.valid[row];
    Put(tail.slots + row * sizeof(T), static_cast<T>(next() & -T{static_cast<int8_t>(valid)}));
    in += valid * width;
  }
  return in;
}

const char* UnpackVector(const char* in, size_t rows, Vector& vector) {
  const Vector::Tail<char> tail = vector.Prepare<char>(rows);
  const auto header = static_cast<uint8_t>(*in++);
  const size_t width = header & ~kHasNulls;
  size_t nulls = 0;
  if ((header & kHasNulls) != 0) {
    std::memcpy(tail.valid, in, rows);
    nulls = std::count(tail.valid, tail.valid + rows, 0);
    in += rows;
  }
  if (!vector.has_offsets()) {
    vector.Added(rows, nulls);
    for (size_t field = 0; field < vector.children().size(); ++field) in = UnpackVector(in, rows, vector.child(field));
    if (vector.storage() == Storage::kStruct) return in;
    return WithSlotType(vector, [&]<class T>(T) { return UnpackSlots<T>(in, rows, nulls, width, tail); });
  }

  const uint32_t start = vector.offsets()[vector.size()];
  const uint32_t mask = ~uint32_t{0} >> (32 - 8 * width);
  uint32_t end = start;
  for (size_t row = 0; row < rows; ++row, in += width)
    Put(tail.slots + row * sizeof end, end += Load<uint32_t>(in) & mask);
  vector.Added(rows, nulls);
  if (vector.storage() == Storage::kList) return UnpackVector(in, end - start, vector.child());
  vector.bytes().Append(in, end - start);
  return in + (end - start);
}

}  // namespace

void RowPacker::Start(const Batch& batch) {
  batch_ = &batch;
  widths_.clear();
  for (const Vector* column : batch.columns) MeasureVector(*column, widths_);
}

void RowPacker::Pack(std::span<const uint32_t> rows, Buffer& out) const {
  out.AppendValue(static_cast<uint32_t>(rows.size()));
  const uint8_t* widths = widths_.data();
  for (const Vector* column : batch_->columns) PackVector(*column, rows, widths, out);
}

const char* UnpackRows(const char* packed, std::span<Vector> columns) {
  const auto rows = Load<uint32_t>(packed);
  packed += sizeof rows;
  for (Vector& column : columns) packed = UnpackVector(packed, rows, column);
  return packed;
}

}  // namespace penstock
