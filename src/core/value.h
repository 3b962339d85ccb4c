#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace penstock {

enum class ValueKind : uint8_t {
  kNull,
  kBoolean,  // `integer` is 0 or 1.
  kInteger,
  kReal,
  kNumber,  // `text` is a number of any length, NaN or an infinity.
  kText,    // Dates and times travel as text too. It may turn out not to be UTF-8.
  kBytes,   // In `text`.
  kList,
  kObject,  // A struct or a map. Its items are a name or a key, then its value, and so on.
};

// One value as a source has it, for the path that takes any value into any column. It owns nothing.
struct Value {
  ValueKind kind = ValueKind::kNull;
  int64_t integer = 0;
  double real = 0;
  std::string_view text{};  // For reals, lists and objects, the source's own spelling if it has one.
  std::span<const Value> items{};

  static Value Boolean(bool value) { return {.kind = ValueKind::kBoolean, .integer = value ? 1 : 0}; }
  static Value Integer(int64_t value) { return {.kind = ValueKind::kInteger, .integer = value}; }
  static Value Real(double value, std::string_view spelling = {}) {
    return {.kind = ValueKind::kReal, .real = value, .text = spelling};
  }
  static Value Number(std::string_view text) { return {.kind = ValueKind::kNumber, .text = text}; }
  static Value Text(std::string_view text) { return {.kind = ValueKind::kText, .text = text}; }
  static Value Bytes(std::string_view bytes) { return {.kind = ValueKind::kBytes, .text = bytes}; }
  static Value Object(std::span<const Value> items, std::string_view spelling = {}) {
    return {.kind = ValueKind::kObject, .text = spelling, .items = items};
  }
  static Value List(std::span<const Value> items, std::string_view spelling = {}) {
    return {.kind = ValueKind::kList, .text = spelling, .items = items};
  }

  bool is_nested() const { return kind >= ValueKind::kList; }

  // The value as text, which may lie in `scratch`. A nested value with no spelling of its own gives JSON.
  std::string_view Spell(std::string& scratch) const;
};

}  // namespace penstock
