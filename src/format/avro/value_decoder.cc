#include "format/avro/value_decoder.h"

#include <algorithm>
#include <utility>

#include "core/number.h"
#include "format/avro/values.h"
#include "format/common/spelling.h"

// Each Store function appends the value at `at` and moves past it; or returns false if the vector does not plainly
// hold that value, which then goes the slow way.
namespace penstock {
namespace {

constexpr auto kStoreBoolean = [](const AvroReading&, const char*& at, Vector& out) {
  out.Append(TakeAvroFixed<uint8_t>(at));
  return true;
};

template <class Real>
constexpr auto kStoreReal = [](const AvroReading&, const char*& at, Vector& out) {
  out.Append(TakeAvroFixed<Real>(at));
  return true;
};

template <class Slot, class Range = Slot>
constexpr auto kStoreInteger = [](const AvroReading&, const char*& at, Vector& out) {
  const int64_t value = TakeLong(at);
  if (!std::in_range<Range>(value)) return false;
  out.Append(static_cast<Slot>(value));
  return true;
};

constexpr auto kStoreBytes = [](const AvroReading& reading, const char*& at, Vector& out) {
  const std::string_view bytes = TakeAvroBytes(*reading.node, at);
  const auto [ends, valid] = out.Prepare<uint32_t>(1);
  char* const to = out.bytes().Extend(bytes.size());
  *ends = static_cast<uint32_t>(out.bytes().size());
  out.Added(1, 0);
  CopyPadded(to, bytes.data(), bytes.size());
  return true;
};

constexpr auto kStoreEnum = [](const AvroReading& reading, const char*& at, Vector& out) {
  out.AppendString(reading.node->symbols[TakeSmallLong(at)]);
  return true;
};

template <class Slot>
constexpr auto kStoreDecimal = [](const AvroReading& reading, const char*& at, Vector& out) {
  const AvroNode& node = *reading.node;
  if (node.kind == AvroKind::kLong || node.scale != reading.type.scale) return false;
  const std::string_view bytes = TakeAvroBytes(node, at);
  Int128 value = 0;
  if (bytes.size() - 1 < sizeof(int64_t)) [[likely]] {
    value = LoadBigEndian<int64_t>(bytes.data()) >> (64 - 8 * bytes.size());
  } else if (const std::optional<Int128> wide = FromBigEndian(bytes)) {
    value = *wide;
  } else {
    return false;
  }
  const Int128 limit = kPowersOfTen[reading.type.precision];
  if (value <= -limit || value >= limit) return false;
  out.Append(static_cast<Slot>(value));
  return true;
};

// The largest numbers of days and microseconds would stand for infinities.
constexpr auto kStoreDate = [](const AvroReading& reading, const char*& at, Vector& out) {
  const int64_t day = TakeLong(at);
  if (day >= INT32_MAX || day < (reading.calendar == Calendar::kHybrid ? kFirstGregorianDay : 1 - INT32_MAX))
    return false;
  out.Append(static_cast<int32_t>(day));
  return true;
};

constexpr auto kStoreTimestamp = [](const AvroReading& reading, const char*& at, Vector& out) {
  const int64_t stored = TakeLong(at);
  const bool fine = out.storage() == Storage::kInt128;
  Int128 micros = stored;
  int64_t nanos = 0;
  if (reading.unit_nanos == 1) {
    micros = stored / kNanosPerMicro;
    nanos = stored % kNanosPerMicro;
    if (nanos != 0 && (!fine || reading.zone)) return false;
  } else if (reading.unit_nanos != kNanosPerMicro) {
    micros *= 1000;
  }
  if (reading.zone) {
    if (micros < kFirstDayOfJavaZones * kMicrosPerDay) return false;
    micros = reading.zone->ToLocal(micros);
  }
  const int64_t least = reading.calendar == Calendar::kHybrid ? kFirstGregorianDay * kMicrosPerDay : 1 - INT64_MAX;
  if (micros < least || micros >= INT64_MAX) return false;
  fine ? out.Append(micros * kNanosPerMicro + nanos) : out.Append(static_cast<int64_t>(micros));
  return true;
};

constexpr auto kStoreNothing = [](const AvroReading&, const char*&, Vector&) { return false; };

// Calls `use` with the function that stores values that are not nested, so that a loop over them can be specialised.
template <class Use>
auto WithStore(const AvroReading& reading, Use use) {
  switch (reading.meaning) {
    case AvroMeaning::kBoolean:
      return use(kStoreBoolean);
    case AvroMeaning::kInteger:
      if (reading.type.id == TypeId::kInt8) return use(kStoreInteger<int32_t, int8_t>);
      if (reading.type.id == TypeId::kInt16) return use(kStoreInteger<int32_t, int16_t>);
      return reading.type.id == TypeId::kInt32 ? use(kStoreInteger<int32_t>) : use(kStoreInteger<int64_t>);
    case AvroMeaning::kFloat:
      return use(kStoreReal<float>);
    case AvroMeaning::kDouble:
      return use(kStoreReal<double>);
    case AvroMeaning::kBytes:
      return use(kStoreBytes);
    case AvroMeaning::kEnum:
      return use(kStoreEnum);
    case AvroMeaning::kDecimal:
      if (reading.type.storage() == Storage::kInt32) return use(kStoreDecimal<int32_t>);
      return reading.type.storage() == Storage::kInt64 ? use(kStoreDecimal<int64_t>) : use(kStoreDecimal<Int128>);
    case AvroMeaning::kDate:
      return use(kStoreDate);
    case AvroMeaning::kTimestamp:
      return use(kStoreTimestamp);
    default:
      return use(kStoreNothing);
  }
}

// When it returns false, parts of the value may have been appended.
bool StoreAny(const AvroReading& reading, const char*& at, Vector& out) {
  const int64_t tag = TakeAvroTag(reading, at);
  if (tag == reading.null_tag || reading.meaning == AvroMeaning::kNull) {
    out.AppendNull();
  } else if (reading.meaning == AvroMeaning::kList) {
    for (int64_t count = 0; (count = TakeAvroRun(at)) != 0;) {
      for (; count > 0; --count) {
        if (!StoreAny(reading.children.front(), at, out.child())) return false;
      }
    }
    out.EndList();
  } else if (reading.type.id == TypeId::kStruct) {
    for (size_t i = 0; i < reading.children.size(); ++i) {
      if (reading.meaning == AvroMeaning::kMembers && i != AvroMemberOf(reading, tag)) {
        out.child(i).AppendNull();
      } else if (!StoreAny(reading.children[i], at, out.child(i))) {
        return false;
      }
    }
    out.EndStruct();
  } else if (reading.meaning == AvroMeaning::kReals) {
    out.Append(TakeAvroReal(reading, tag, at));
  } else {
    return WithStore(reading, [&](auto store) { return store(reading, at, out); });
  }
  return true;
}

// Leaves the vector with its first `rows` rows.
void DropRowsAfter(size_t rows, Vector& vector) {
  const size_t extra = vector.size() - rows;
  const auto nulls = static_cast<size_t>(std::count(vector.valid() + rows, vector.valid() + vector.size(), 0));
  vector.Added(0 - extra, 0 - nulls);
  std::fill_n(vector.Prepare<char>(extra).valid, extra, 1);
  const size_t inner = vector.has_offsets() ? vector.offsets()[rows] : rows;
  if (vector.storage() == Storage::kBytes) vector.bytes().Resize(inner);
  for (size_t i = 0; i < vector.children().size(); ++i) DropRowsAfter(inner, vector.child(i));
}

}  // namespace

void DecodeAvroColumn(const AvroReading& reading, const char* bytes, std::span<const uint32_t> starts,
                      ColumnBuilder& out) {
  std::optional<ValueArena> arena;
  const auto append_slowly = [&](const char* at) {
    arena ? arena->Clear() : static_cast<void>(arena.emplace());
    out.Append(TakeAvroValue(reading, at, out.rules().zone, *arena));
  };
  Vector* const vector = out.direct();
  // A column that needs nanoseconds gets them without going through text.
  const bool finer =
      vector != nullptr && vector->type().id == TypeId::kTimestampNanos && reading.type.id == TypeId::kTimestamp;
  if (vector == nullptr || (!finer && vector->type() != reading.type)) {
    for (const uint32_t start : starts) append_slowly(bytes + start);
  } else if (reading.type.is_nested() || reading.meaning == AvroMeaning::kReals) {
    for (const uint32_t start : starts) {
      if (const char* at = bytes + start; StoreAny(reading, at, *vector)) continue;
      DropRowsAfter(vector->size(), *vector);
      append_slowly(bytes + start);
    }
  } else {
    WithStore(reading, [&](auto store) {
      for (const uint32_t start : starts) {
        const char* at = bytes + start;
        if (TakeAvroTag(reading, at) == reading.null_tag) {
          vector->AppendNull();
        } else if (!store(reading, at, *vector)) [[unlikely]] {
          append_slowly(bytes + start);
        }
      }
    });
  }
}

}  // namespace penstock
