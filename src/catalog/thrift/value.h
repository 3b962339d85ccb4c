#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

// The numbers are those of the binary protocol.
enum class ThriftType : uint8_t {
  kStop = 0,
  kBool = 2,
  kByte = 3,
  kDouble = 4,
  kI16 = 6,
  kI32 = 8,
  kI64 = 10,
  kString = 11,
  kStruct = 12,
  kMap = 13,
  kSet = 14,
  kList = 15,
};

inline constexpr int kMaxThriftDepth = 32;

// Any Thrift value, so that fields which penstock does not know go back as they came. A value that is absent, or not of
// the type that its reader expects, reads as empty.
struct ThriftValue {
  ThriftType type = ThriftType::kStruct;
  ThriftType key_type = ThriftType::kStop;   // Of a map.
  ThriftType item_type = ThriftType::kStop;  // Of a list or set, or a map's values.
  int64_t number = 0;                        // For a double, its bits.
  std::string text{};
  std::vector<int16_t> ids{};        // Of a struct's fields.
  std::vector<ThriftValue> items{};  // Fields, elements, or keys and values in turn.

  static ThriftValue Bool(bool value) { return {.type = ThriftType::kBool, .number = value ? 1 : 0}; }
  static ThriftValue Integer(ThriftType type, int64_t value) { return {.type = type, .number = value}; }
  static ThriftValue Text(std::string value) { return {.type = ThriftType::kString, .text = std::move(value)}; }
  static ThriftValue List(ThriftType item_type, std::vector<ThriftValue> items);
  static ThriftValue Texts(const std::vector<std::string>& values);
  static ThriftValue Map(const std::map<std::string, std::string>& entries);
  // Its fields have the ids 1, 2, 3 and so on, as the arguments of a call do.
  static ThriftValue Struct(std::vector<ThriftValue> fields);

  bool Has(int16_t id) const;
  void Set(int16_t id, ThriftValue value);
  // Removes the field and returns it.
  ThriftValue Take(int16_t id);

  std::vector<std::string> ToTexts() const;
  std::map<std::string, std::string> ToMap() const;
};

}  // namespace penstock
