#include "lake/common_type.h"

#include <algorithm>
#include <array>
#include <utility>

namespace penstock {
namespace {

int IntegerDigits(const Type& type) {
  constexpr std::array kDigits = {3, 5, 10, 19};
  if (type.id == TypeId::kDecimal) return type.precision - type.scale;
  return kDigits[std::to_underlying(type.id) - std::to_underlying(TypeId::kInt8)];
}

// It has the fields of both.
std::optional<Type> CommonStruct(Type common, const Type& other) {
  for (size_t i = 0; i < other.names.size(); ++i) {
    const size_t at = std::ranges::find(common.names, other.names[i]) - common.names.begin();
    if (at == common.names.size()) {
      common.names.push_back(other.names[i]);
      common.children.push_back(other.children[i]);
    } else if (std::optional<Type> field = CommonType(common.children[at], other.children[i])) {
      common.children[at] = *std::move(field);
    } else {
      return std::nullopt;
    }
  }
  return common;
}

}  // namespace

std::optional<Type> CommonType(const Type& a, const Type& b) {
  if (a == b) return a;
  if (a.id == b.id && a.id == TypeId::kStruct) return CommonStruct(a, b);
  if (a.id == b.id && a.is_nested()) {
    return CommonType(a.element(), b.element()).transform([&](Type element) {
      return Type{a.id, 0, 0, {std::move(element)}};
    });
  }
  const auto both = [&](auto is) { return is(a) && is(b); };
  if (both([](const Type& type) { return type.is_integer(); })) return a.id > b.id ? a : b;
  if (both([](const Type& type) { return type.storage() == Storage::kBytes; })) return Type{TypeId::kBinary};
  if (both([](const Type& type) { return type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampNanos; })) {
    return Type{TypeId::kTimestampNanos};
  }
  if (both([](const Type& type) { return type.is_integer() || type.id == TypeId::kDecimal; })) {
    const int scale = std::max(a.scale, b.scale);
    const int precision = std::max(IntegerDigits(a), IntegerDigits(b)) + scale;
    return precision <= kMaxDecimalDigits ? std::optional(Type::Decimal(precision, scale)) : std::nullopt;
  }
  const auto fits_double = [](const Type& type) {
    return type.id == TypeId::kFloat || type.id == TypeId::kDouble || (type.is_integer() && type.id != TypeId::kInt64);
  };
  return both(fits_double) ? std::optional(Type{TypeId::kDouble}) : std::nullopt;
}

}  // namespace penstock
