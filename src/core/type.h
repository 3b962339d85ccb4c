#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

enum class TypeId : uint8_t {
  kBoolean,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat,
  kDouble,
  kDecimal,
  kString,  // Always valid UTF-8.
  kBinary,
  kDate,            // Days since 1970-01-01, in the proleptic Gregorian calendar.
  kTimestamp,       // Microseconds since 1970-01-01 00:00 on a clock with no zone.
  kTimestampTz,     // Microseconds since 1970-01-01 00:00 UTC.
  kTimestampNanos,  // As kTimestamp and over the same years, in nanoseconds. That takes 128 bits.
  kList,
};

// How a Vector holds the values of a type.
enum class Storage : uint8_t { kByte, kInt32, kInt64, kInt128, kFloat, kDouble, kBytes, kList };

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr int kMaxNesting = 32;

struct Type {
  TypeId id = TypeId::kString;
  int precision = 0;
  int scale = 0;
  std::vector<Type> children{};

  static Type Decimal(int precision, int scale) { return {TypeId::kDecimal, precision, scale}; }
  static Type List(Type element);

  // Reads what ToString() writes and the usual SQL spellings of the same types. Throws a usage error.
  static Type Parse(std::string_view text);
  std::string ToString() const;

  Storage storage() const;
  bool is_integer() const { return id >= TypeId::kInt8 && id <= TypeId::kInt64; }
  bool is_temporal() const { return id >= TypeId::kDate && id <= TypeId::kTimestampNanos; }
  bool is_list() const { return id == TypeId::kList; }
  const Type& element() const { return children.front(); }
  // The type inside all lists.
  const Type& leaf() const { return is_list() ? element().leaf() : *this; }
  int list_depth() const { return is_list() ? element().list_depth() + 1 : 0; }

  bool operator==(const Type&) const = default;
};

}  // namespace penstock
