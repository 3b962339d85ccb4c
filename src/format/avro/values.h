#pragma once

#include <cstdint>
#include <string_view>

#include "core/value_arena.h"
#include "format/avro/reading.h"
#include "format/avro/wire.h"

// Single values, from bytes that AvroScanner has passed. Each call moves `at` past what it takes.
namespace penstock {

// Before 1900-01-02, java.util.TimeZone does not follow the zones' history.
inline constexpr int64_t kFirstDayOfJavaZones = -25'566;

// Takes the branch, if there is one; and returns it, or 0.
inline int64_t TakeAvroTag(const AvroReading& reading, const char*& at) {
  return reading.tagged ? TakeSmallLong(at) : 0;
}

// Which field of a union's struct that branch is.
inline size_t AvroMemberOf(const AvroReading& reading, int64_t tag) {
  return reading.null_tag >= 0 && tag > reading.null_tag ? tag - 1 : tag;
}

// Of bytes, a string or a fixed.
inline std::string_view TakeAvroBytes(const AvroNode& node, const char*& at) {
  if (node.kind != AvroKind::kFixed) return TakeBytes(at);
  at += node.size;
  return {at - node.size, at};
}

template <class T>
T TakeAvroFixed(const char*& at) {
  at += sizeof(T);
  return Load<T>(at - sizeof(T));
}

// Of a union of float and double.
inline double TakeAvroReal(const AvroReading& reading, int64_t tag, const char*& at) {
  return reading.node->children[tag]->kind == AvroKind::kFloat ? TakeAvroFixed<float>(at) : TakeAvroFixed<double>(at);
}

// The number of items in an array's next run, which is 0 at its end.
inline int64_t TakeAvroRun(const char*& at) {
  const int64_t count = TakeSmallLong(at);
  if (count >= 0) return count;
  TakeLong(at);
  return -count;
}

// The slow way, which takes any value. `zone` is the user's. The result points into the bytes and the arena.
Value TakeAvroValue(const AvroReading& reading, const char*& at, const TimeZone& zone, ValueArena& arena);

}  // namespace penstock
