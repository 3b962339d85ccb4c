#include "duck/vectors.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using TypePair = std::pair<TypeId, DuckTypeId>;
constexpr auto kDuckTypes = std::to_array<TypePair>({
    {TypeId::kBoolean, DuckTypeId::kBoolean},
    {TypeId::kInt8, DuckTypeId::kTinyint},
    {TypeId::kInt16, DuckTypeId::kSmallint},
    {TypeId::kInt32, DuckTypeId::kInteger},
    {TypeId::kInt64, DuckTypeId::kBigint},
    {TypeId::kFloat, DuckTypeId::kFloat},
    {TypeId::kDouble, DuckTypeId::kDouble},
    {TypeId::kDecimal, DuckTypeId::kDecimal},
    {TypeId::kString, DuckTypeId::kVarchar},
    {TypeId::kBinary, DuckTypeId::kBlob},
    {TypeId::kDate, DuckTypeId::kDate},
    {TypeId::kTimestamp, DuckTypeId::kTimestamp},
    {TypeId::kTimestampTz, DuckTypeId::kTimestampTz},
    {TypeId::kTimestampNanos, DuckTypeId::kTimestampNs},
});

// The bytes of one of DuckDB's slots, which is never wider than ours.
size_t DuckWidth(const Vector& values) {
  const Type& type = values.type();
  if (type.id == TypeId::kInt8) return 1;
  if (type.id == TypeId::kInt16 || (type.id == TypeId::kDecimal && type.precision <= 4)) return 2;
  return type.id == TypeId::kTimestampNanos ? 8 : values.slot_bytes();
}

// A length; then the bytes if they are few, or else four of them and a pointer to all.
std::string_view DuckString(const char* slots, size_t row) {
  const char* const slot = slots + row * 16;
  const auto size = Load<uint32_t>(slot);
  return {size <= 12 ? slot + 4 : Load<const char*>(slot + 8), size};
}

void RequireDuckNanos(const Vector& values, size_t first, size_t rows) {
  for (size_t row = first; row < first + rows; ++row) {
    if (const Int128 nanos = values.values<Int128>()[row]; nanos > -INT64_MAX && nanos < INT64_MAX) continue;
    throw Error(ErrorKind::kData, Formatted("SQL on files takes times with nanoseconds only from 1677 to 2262, not {}",
                                            values.Format(row)));
  }
}

}  // namespace

DuckObject ToDuckType(const Type& type) {
  const DuckApi& duck = Duck();
  const auto own = [&](DuckHandle made) { return DuckObject(made, {duck.destroy_logical_type}); };
  if (type.id == TypeId::kDecimal) return own(duck.create_decimal_type(type.precision, type.scale));
  if (type.is_list()) return own(duck.create_list_type(ToDuckType(type.element()).get()));
  if (type.id == TypeId::kMap)
    return own(duck.create_map_type(ToDuckType(type.key()).get(), ToDuckType(type.value()).get()));
  if (type.id != TypeId::kStruct) {
    return own(duck.create_logical_type(std::ranges::find(kDuckTypes, type.id, &TypePair::first)->second));
  }
  std::vector<DuckObject> owned;
  std::vector<DuckHandle> fields;
  std::vector<const char*> names;
  for (size_t i = 0; i < type.names.size(); ++i) {
    fields.push_back(owned.emplace_back(ToDuckType(type.children[i])).get());
    names.push_back(type.names[i].c_str());
    if (std::ranges::count(type.names, Lower(type.names[i]), Lower) == 1) continue;
    throw Error(ErrorKind::kUsage,
                "SQL cannot tell apart fields that differ only in case, such as " + Excerpt(type.names[i]));
  }
  return own(duck.create_struct_type(fields.data(), names.data(), fields.size()));
}

std::optional<Type> FromDuckType(DuckHandle type) {
  const auto* const pair = std::ranges::find(kDuckTypes, Duck().get_type_id(type), &TypePair::second);
  if (pair == kDuckTypes.end() || pair->first == TypeId::kTimestampNanos) return std::nullopt;
  if (pair->first != TypeId::kDecimal) return Type{pair->first};
  return Type::Decimal(Duck().decimal_width(type), Duck().decimal_scale(type));
}

void ToDuckVector(const Vector& values, size_t first, size_t rows, DuckHandle to) {
  const DuckApi& duck = Duck();
  if (values.null_count() > 0) {
    duck.vector_ensure_validity_writable(to);
    uint64_t* const bits = duck.vector_get_validity(to);
    for (size_t row = 0; row < rows; ++row) bits[row / 64] &= ~(uint64_t{values.valid()[first + row] == 0} << row % 64);
  }
  if (values.storage() == Storage::kStruct) {
    for (size_t i = 0; const Vector& field : values.children()) {
      ToDuckVector(field, first, rows, duck.struct_vector_get_child(to, i++));
    }
  } else if (values.storage() == Storage::kList) {
    const uint32_t* const offsets = values.offsets() + first;
    auto* const entries = static_cast<std::array<uint64_t, 2>*>(duck.vector_get_data(to));
    for (size_t row = 0; row < rows; ++row) entries[row] = {offsets[row] - offsets[0], offsets[row + 1] - offsets[row]};
    const size_t items = offsets[rows] - offsets[0];
    duck.list_vector_reserve(to, items);
    duck.list_vector_set_size(to, items);
    ToDuckVector(values.child(), offsets[0], items, duck.list_vector_get_child(to));
  } else if (values.storage() == Storage::kBytes) {
    for (size_t row = 0; row < rows; ++row) {
      const std::string_view bytes = values.StringAt(first + row);
      if (values.valid()[first + row] != 0) duck.vector_assign_string_element_len(to, row, bytes.data(), bytes.size());
    }
  } else {
    if (values.type().id == TypeId::kTimestampNanos) RequireDuckNanos(values, first, rows);
    auto* const slots = static_cast<char*>(duck.vector_get_data(to));
    const size_t ours = values.slot_bytes();
    const size_t theirs = DuckWidth(values);
    const char* const from = values.values<char>() + first * ours;
    if (ours == theirs) return Copy(slots, from, rows * ours);
    for (size_t row = 0; row < rows; ++row) Copy(slots + row * theirs, from + row * ours, theirs);
  }
}

void FromDuckVector(DuckHandle from, size_t rows, Vector& out) {
  const uint64_t* const bits = Duck().vector_get_validity(from);
  const auto* const slots = static_cast<const char*>(Duck().vector_get_data(from));
  const size_t width = DuckWidth(out);
  for (size_t row = 0; row < rows; ++row) {
    if (bits != nullptr && (bits[row / 64] >> row % 64 & 1) == 0) {
      out.AppendNull();
    } else if (out.storage() == Storage::kBytes) {
      out.AppendString(DuckString(slots, row));
    } else if (width < out.slot_bytes()) {
      out.Append<int32_t>(width == 1 ? Load<int8_t>(slots + row) : Load<int16_t>(slots + row * 2));
    } else {
      Copy(out.Prepare<char>(1).slots, slots + row * width, width);
      out.Added(1, 0);
    }
  }
}

}  // namespace penstock
