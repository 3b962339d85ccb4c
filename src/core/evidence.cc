#include "core/evidence.h"

#include <algorithm>
#include <bit>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

bool FitsNaturally(const Value& value, const Type& type) {
  return Converter(Fit::kNatural, {}).Convert(value, type).outcome == Outcome::kExact;
}

}  // namespace

void Evidence::Observe(const Value& value, const Column& column, NonFinite non_finite, int depth) {
  if (value.kind == ValueKind::kNull) return;
  if (value.kind == ValueKind::kList) {
    deepest_list_ = std::max(deepest_list_, depth + 1);
    for (const Value& item : value.items) Observe(item, column, non_finite, depth + 1);
    return;
  }
  depths_ |= uint64_t{1} << depth;
  if (non_finite == NonFinite::kIgnored && IsNonFinite(value)) return;
  if (const Type& declared = column.type.leaf(); !FitsNaturally(value, declared)) {
    breaks_declaration_ = true;
    breaks_nanos_ |= declared.id != TypeId::kTimestamp || !FitsNaturally(value, {TypeId::kTimestampNanos});
  }
  ValueKind kind = value.kind;
  if (kind == ValueKind::kText && !IsUtf8(value.text)) kind = ValueKind::kBytes;
  if (kind == ValueKind::kInteger) beyond_double_ |= !FitsNaturally(value, {TypeId::kDouble});
  if (kind == ValueKind::kNumber) {
    if (const auto number = DecimalText::Parse(value.text)) {
      integer_digits_ = std::max(integer_digits_, number->integer_digits());
      scale_ = std::max(scale_, number->scale());
    } else {
      kind = ValueKind::kText;
    }
  }
  kinds_ |= 1U << static_cast<int>(kind);
}

void Evidence::Merge(const Evidence& other) {
  kinds_ |= other.kinds_;
  depths_ |= other.depths_;
  deepest_list_ = std::max(deepest_list_, other.deepest_list_);
  breaks_declaration_ |= other.breaks_declaration_;
  breaks_nanos_ |= other.breaks_nanos_;
  beyond_double_ |= other.beyond_double_;
  integer_digits_ = std::max(integer_digits_, other.integer_digits_);
  scale_ = std::max(scale_, other.scale_);
}

Type Evidence::DecideLeaf(const Column& column) const {
  if (kinds_ == 0 || (column.typing == Typing::kHinted && !breaks_declaration_)) return column.type.leaf();
  if (column.typing == Typing::kHinted && !breaks_nanos_) return {TypeId::kTimestampNanos};
  if (Saw(ValueKind::kBytes)) return {TypeId::kBinary};
  if (std::has_single_bit(kinds_)) {
    if (Saw(ValueKind::kBoolean)) return {TypeId::kBoolean};
    if (Saw(ValueKind::kInteger)) return {TypeId::kInt64};
    if (Saw(ValueKind::kReal)) return {TypeId::kDouble};
    if (Saw(ValueKind::kNumber) && integer_digits_ + scale_ <= kMaxDecimalDigits) {
      return Type::Decimal(kMaxDecimalDigits, static_cast<int>(scale_));
    }
  }
  const bool integers_and_reals = std::popcount(kinds_) == 2 && Saw(ValueKind::kInteger) && Saw(ValueKind::kReal);
  return {integers_and_reals && !beyond_double_ ? TypeId::kDouble : TypeId::kString};
}

Target Evidence::Decide(const Column& column) const {
  const int depth = depths_ == 0 ? std::max(deepest_list_, column.type.list_depth()) : std::countr_zero(depths_);
  // Values of several shapes share no type but their spelling.
  if (std::popcount(depths_) > 1 || deepest_list_ > depth || (depth == 0 && column.type.is_list())) {
    return {{TypeId::kString}, Fit::kNatural};
  }
  Type type = DecideLeaf(column);
  for (int i = 0; i < depth; ++i) type = Type::List(std::move(type));
  return {std::move(type), kinds_ == 0 && column.typing == Typing::kUnknown ? Fit::kNothing : Fit::kNatural};
}

}  // namespace penstock
