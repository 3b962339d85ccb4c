#include "db/postgres/column_decoder.h"

#include <algorithm>
#include <limits>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/infinity.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

// Stores what `parse` can turn into a T, and hands the other cells, one by one, to `fall_back`.
template <class T, class Parse, class FallBack>
void DecodeFixed(const char* bytes, std::span<const WireCell> cells, Vector& vector, Parse parse, FallBack fall_back) {
  while (!cells.empty()) {
    const auto [slots, valid] = vector.Prepare<T>(cells.size());
    size_t row = 0;
    size_t nulls = 0;
    for (; row < cells.size(); ++row) {
      const WireCell cell = cells[row];
      T value{};
      if (cell.size < 0) {
        valid[row] = 0;
        ++nulls;
      } else if (!parse(bytes + cell.offset, static_cast<size_t>(cell.size), value)) {
        break;
      }
      slots[row] = value;
    }
    vector.Added(row, nulls);
    if (row == cells.size()) return;
    fall_back(std::string_view(bytes + cells[row].offset, cells[row].size));
    cells = cells.subspan(row + 1);
  }
}

// Reads big-endian `Wire` values into T. Dates and times are moved to 1970 by kShift; `odd` gets those that then
// overflow, and the infinities. No branch depends on which cells are NULL.
template <class Wire, class T, Wire kShift = 0, class Odd = std::nullptr_t>
void DecodeBigEndian(const char* bytes, std::span<const WireCell> cells, Vector& vector, Odd odd = nullptr) {
  while (!cells.empty()) {
    const auto [slots, valid] = vector.Prepare<T>(cells.size());
    size_t row = 0;
    size_t present = 0;
    Wire wire = 0;
    for (; row < cells.size(); ++row) {
      const WireCell cell = cells[row];
      const Wire mask = ~static_cast<Wire>(cell.size >> 31);
      if ((cell.size ^ sizeof(Wire)) & mask)
        throw Error(ErrorKind::kSource, "PostgreSQL sent a field of the wrong size");
      wire = LoadBigEndian<Wire>(bytes + cell.offset) & mask;
      if constexpr (kShift != 0) {
        if (wire == std::numeric_limits<Wire>::min() || wire >= std::numeric_limits<Wire>::max() - kShift) break;
      }
      const auto value = static_cast<Wire>((wire + kShift) & mask);
      if constexpr (std::is_floating_point_v<T>) {
        slots[row] = std::bit_cast<T>(value);
      } else {
        slots[row] = value;
      }
      valid[row] = mask & 1;
      present += mask & 1;
    }
    vector.Added(row, row - present);
    if (row == cells.size()) return;
    if constexpr (kShift != 0) odd(wire);
    cells = cells.subspan(row + 1);
  }
}

void DecodeStrings(const char* bytes, std::span<const WireCell> cells, Vector& vector) {
  size_t total = 0;
  for (const WireCell cell : cells) total += std::max(cell.size, 0);
  const auto [ends, valid] = vector.Prepare<uint32_t>(cells.size());
  auto end = static_cast<uint32_t>(vector.bytes().size());
  vector.bytes().Extend(total);
  char* const base = vector.bytes().data();
  size_t nulls = 0;
  for (size_t row = 0; row < cells.size(); ++row) {
    const WireCell cell = cells[row];
    const auto size = static_cast<uint32_t>(std::max(cell.size, 0));
    CopyPadded(base + end, bytes + cell.offset, size);
    ends[row] = end += size;
    valid[row] = cell.size >= 0 ? 1 : 0;
    nulls += cell.size < 0 ? 1 : 0;
  }
  vector.Added(cells.size(), nulls);
}

template <class T, class FallBack>
void DecodeDecimals(const char* bytes, std::span<const WireCell> cells, Vector& vector, FallBack fall_back) {
  const int scale = vector.type().scale;
  const auto limit = static_cast<int64_t>(kPowersOfTen[std::min(vector.type().precision, 18)]);
  const auto parse = [=](const char* text, size_t size, T& value) {
    int64_t scaled = 0;
    if (!ParsePlainScaled(text, size, scale, scaled) || std::abs(scaled) >= limit) return false;
    value = static_cast<T>(scaled);
    return true;
  };
  DecodeFixed<T>(bytes, cells, vector, parse, fall_back);
}

void AppendInfinity(std::string_view text, ColumnBuilder& column, Infinities infinities) {
  Vector* const vector = column.direct();
  const bool kept = infinities == Infinities::kKept && vector != nullptr && vector->type().is_temporal();
  if (kept && vector->storage() == Storage::kInt32) return vector->Append(InfiniteTime<int32_t>(text.starts_with('-')));
  if (kept && vector->storage() == Storage::kInt64) return vector->Append(InfiniteTime<int64_t>(text.starts_with('-')));
  column.Append(Value::Text(text));
}

}  // namespace

bool PrefersBinary(ColumnBuilder& column) {
  const Type& type = column.source().type;
  const bool text = type.id == TypeId::kBoolean || type.id == TypeId::kDecimal || type.id == TypeId::kString;
  return !text && !type.is_list() && column.direct() != nullptr && column.direct()->type() == type;
}

void DecodeBinary(const char* bytes, std::span<const WireCell> cells, ColumnBuilder& column, Infinities infinities) {
  Vector& vector = *column.direct();
  const auto odd_date = [&](int32_t day) { AppendInfinity(day < 0 ? "-infinity" : "infinity", column, infinities); };
  const auto odd_time = [&](int64_t micros) {
    if (micros < 0 || micros == std::numeric_limits<int64_t>::max()) return odd_date(micros < 0 ? -1 : 1);
    const char* zone = vector.type().id == TypeId::kTimestampTz ? "Z" : "";
    column.Append(Value::Text(FormatTimestamp(Int128{micros} + kPgEpochMicros) + zone));
  };
  switch (vector.type().id) {
    case TypeId::kInt16:
      return DecodeBigEndian<int16_t, int32_t>(bytes, cells, vector);
    case TypeId::kInt32:
      return DecodeBigEndian<int32_t, int32_t>(bytes, cells, vector);
    case TypeId::kInt64:
      return DecodeBigEndian<int64_t, int64_t>(bytes, cells, vector);
    case TypeId::kFloat:
      return DecodeBigEndian<int32_t, float>(bytes, cells, vector);
    case TypeId::kDouble:
      return DecodeBigEndian<int64_t, double>(bytes, cells, vector);
    case TypeId::kDate:
      return DecodeBigEndian<int32_t, int32_t, kPgEpochDay>(bytes, cells, vector, odd_date);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return DecodeBigEndian<int64_t, int64_t, kPgEpochMicros>(bytes, cells, vector, odd_time);
    default:
      return DecodeStrings(bytes, cells, vector);
  }
}

void DecodeText(const char* bytes, std::span<const WireCell> cells, ColumnBuilder& column, PgTextReader& reader,
                Infinities infinities) {
  const Type& type = column.source().type;
  const auto convert = [&](std::string_view text) {
    if (type.is_temporal() && text.ends_with("infinity")) return AppendInfinity(text, column, infinities);
    column.Append(reader.Read(text, type));
  };
  if (Vector* vector = column.direct()) {
    const TypeId target = vector->type().id;
    if (target == TypeId::kString && type.id != TypeId::kBoolean && type.id != TypeId::kBinary) {
      return DecodeStrings(bytes, cells, *vector);
    }
    if (target == TypeId::kBoolean && type.id == target) {
      const auto parse = [](const char* text, size_t size, uint8_t& value) {
        value = *text == 't' ? 1 : 0;
        return size == 1 && *text == "ft"[value];
      };
      return DecodeFixed<uint8_t>(bytes, cells, *vector, parse, convert);
    }
    if (target == TypeId::kDecimal && type.id == target) {
      if (vector->storage() == Storage::kInt32) return DecodeDecimals<int32_t>(bytes, cells, *vector, convert);
      if (vector->storage() == Storage::kInt64) return DecodeDecimals<int64_t>(bytes, cells, *vector, convert);
      return DecodeDecimals<Int128>(bytes, cells, *vector, convert);
    }
  }
  for (const WireCell cell : cells) {
    if (cell.size < 0) {
      column.Append({});
    } else {
      convert({bytes + cell.offset, static_cast<size_t>(cell.size)});
    }
  }
}

}  // namespace penstock
