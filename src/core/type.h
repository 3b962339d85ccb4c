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
  kMap,  // Held as a list of structs of a key, which is never NULL, and a value.
  kStruct,
};

// How a Vector holds the values of a type.
enum class Storage : uint8_t { kByte, kInt32, kInt64, kInt128, kFloat, kDouble, kStruct, kBytes, kList };

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr int kMaxNesting = 32;

struct Type {
  TypeId id = TypeId::kString;
  int precision = 0;
  int scale = 0;
  std::vector<Type> children{};
  std::vector<std::string> names{};  // Of a struct's fields, of which it has at least one.

  static Type Decimal(int precision, int scale) { return {TypeId::kDecimal, precision, scale}; }
  static Type List(Type element);
  static Type Map(Type key, Type value);
  static Type Struct(std::vector<std::string> names, std::vector<Type> fields);

  // Reads what ToString() writes and the usual SQL spellings of the same types. Throws a usage error.
  static Type Parse(std::string_view text);
  std::string ToString() const;

  Storage storage() const;
  bool is_integer() const { return id >= TypeId::kInt8 && id <= TypeId::kInt64; }
  bool is_temporal() const { return id >= TypeId::kDate && id <= TypeId::kTimestampNanos; }
  bool is_list() const { return id == TypeId::kList; }
  bool is_nested() const { return id >= TypeId::kList; }
  // Of a list; or of a map, whose elements are its entries.
  const Type& element() const { return children.front(); }
  const Type& key() const { return element().children.front(); }
  const Type& value() const { return element().children.back(); }
  // The type inside all lists.
  const Type& leaf() const { return is_list() ? element().leaf() : *this; }
  int list_depth() const { return is_list() ? element().list_depth() + 1 : 0; }

  // Whether it is of that type, or has it anywhere inside.
  bool Holds(TypeId wanted) const;
  // How many arrays, maps and structs lie around its deepest value.
  int nesting() const;

  bool operator==(const Type&) const = default;
};

}  // namespace penstock
