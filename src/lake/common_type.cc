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

}  // namespace

std::optional<Type> CommonType(const Type& a, const Type& b) {
  if (a == b) return a;
  if (a.is_list() && b.is_list()) return CommonType(a.element(), b.element()).transform(Type::List);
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
