#include "core/batch.h"

#include <algorithm>
#include <utility>

#include "core/calendar.h"
#include "core/infinity.h"
#include "core/json.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

size_t SlotBytes(Storage storage) {
  switch (storage) {
    case Storage::kByte:
    case Storage::kStruct:
      return 1;
    case Storage::kInt64:
    case Storage::kDouble:
      return 8;
    case Storage::kInt128:
      return 16;
    default:
      return 4;
  }
}

}  // namespace

Vector::Vector(Type type) : storage_(type.storage()), slot_bytes_(SlotBytes(storage_)), type_(std::move(type)) {
  for (const Type& child : type_.children) children_.emplace_back(child);
  Grow(16);
  Put<uint32_t>(slots_.data(), 0);
  if (storage_ == Storage::kBytes) bytes_.Room(0);
}

void Vector::Grow(size_t rows) {
  const size_t old_rows = valid_.size();
  rows = std::max(rows, old_rows + old_rows / 2);
  valid_.Resize(rows);
  std::memset(valid_.data() + old_rows, 1, rows - old_rows);
  slots_.Resize((rows + 1) * slot_bytes_);
}

void Vector::AppendNullFields() {
  for (Vector& field : children_) field.AppendNull();
}

void Vector::Clear() {
  if (null_count_ > 0) std::memset(valid_.data(), 1, size_);
  size_ = 0;
  null_count_ = 0;
  bytes_.Clear();
  for (Vector& child : children_) child.Clear();
}

std::string Vector::Format(size_t row) const {
  const auto integer = [&]() -> Int128 {
    if (storage_ == Storage::kInt32) return values<int32_t>()[row];
    return storage_ == Storage::kInt64 ? values<int64_t>()[row] : values<Int128>()[row];
  };
  if (type_.is_temporal() && storage_ != Storage::kInt128) {
    const std::string_view infinity =
        storage_ == Storage::kInt32 ? SpellInfinity(values<int32_t>()[row]) : SpellInfinity(values<int64_t>()[row]);
    if (!infinity.empty()) return std::string(infinity);
  }
  switch (type_.id) {
    case TypeId::kBoolean:
      return values<uint8_t>()[row] != 0 ? "true" : "false";
    case TypeId::kFloat:
      return FormatReal(values<float>()[row]);
    case TypeId::kDouble:
      return FormatReal(values<double>()[row]);
    case TypeId::kString:
      return std::string(StringAt(row));
    case TypeId::kBinary:
      return "\\x" + ToHex(StringAt(row));
    case TypeId::kDate:
      return FormatDate(values<int32_t>()[row]);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return FormatTimestamp(integer()) + (type_.id == TypeId::kTimestampTz ? "Z" : "");
    case TypeId::kTimestampNanos:
      return FormatTimestampNanos(integer());
    case TypeId::kList:
    case TypeId::kMap:
    case TypeId::kStruct: {
      Buffer json;
      AppendJson(*this, row, json);
      return std::string(json.view());
    }
    default:
      return FormatDecimal(integer(), type_.scale);
  }
}

}  // namespace penstock
