#include "core/evidence.h"

#include <algorithm>
#include <bit>
#include <set>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

bool FitsNaturally(const Value& value, const Type& type) {
  return Converter(Fit::kNatural, {}).Convert(value, type).outcome == Outcome::kExact;
}

// Objects with more names than this are no structs.
constexpr size_t kMaxFields = 4096;

// The struct that holds a map's entries or a struct's fields.
const Type& FieldsOf(const Type& type) { return type.id == TypeId::kMap ? type.element() : type; }

Column FieldColumn(const Column& column, std::string_view name) {
  const Type& fields = FieldsOf(column.type.leaf());
  const auto known = std::ranges::find(fields.names, name);
  if (known == fields.names.end()) return {.name = "", .type = {}, .typing = Typing::kUnknown};
  return {.name = "", .type = fields.children[known - fields.names.begin()], .typing = column.typing};
}

}  // namespace

Evidence& Evidence::Field(std::string_view name) {
  const auto at = std::ranges::lower_bound(field_names_, name) - field_names_.begin();
  if (at == std::ssize(field_names_) || field_names_[at] != name) {
    field_names_.emplace(field_names_.begin() + at, name);
    fields_.emplace(fields_.begin() + at);
  }
  return fields_[at];
}

void Evidence::ObserveObject(const Value& object, const Column& column, NonFinite non_finite) {
  const auto observe = [&](std::string_view name, const Value& value) {
    Field(name).Observe(value, FieldColumn(column, name), non_finite);
  };
  kinds_ |= 1U << static_cast<int>(ValueKind::kObject);
  std::set<std::string_view> names;
  for (size_t i = 0; i < object.items.size(); i += 2) {
    const Value& key = object.items[i];
    if (column.type.leaf().id == TypeId::kMap && key.kind != ValueKind::kNull) {
      observe("key", key);
      observe("value", object.items[i + 1]);
    } else if (key.kind == ValueKind::kText && names.insert(key.text).second && fields_.size() <= kMaxFields) {
      observe(key.text, object.items[i + 1]);
    } else {
      kinds_ |= 1U << static_cast<int>(ValueKind::kText);
    }
  }
}

void Evidence::Observe(const Value& value, const Column& column, NonFinite non_finite, int depth) {
  if (value.kind == ValueKind::kNull) return;
  if (value.kind == ValueKind::kList) {
    deepest_list_ = std::max(deepest_list_, depth + 1);
    for (const Value& item : value.items) Observe(item, column, non_finite, depth + 1);
    return;
  }
  depths_ |= uint64_t{1} << std::min(depth, 63);
  if (value.kind == ValueKind::kObject) return ObserveObject(value, column, non_finite);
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
  for (size_t i = 0; i < other.fields_.size(); ++i) Field(other.field_names_[i]).Merge(other.fields_[i]);
}

// The declared fields keep their order, and the others follow.
Type Evidence::DecideObject(const Column& column) const {
  const Type& declared = column.type.leaf();
  Type type = declared.is_nested() ? FieldsOf(declared) : Type{TypeId::kStruct};
  for (size_t i = 0; i < fields_.size(); ++i) {
    const size_t at = std::ranges::find(type.names, field_names_[i]) - type.names.begin();
    if (at == type.names.size()) {
      type.names.push_back(field_names_[i]);
      type.children.emplace_back();
    }
    type.children[at] = fields_[i].Decide(FieldColumn(column, field_names_[i])).type;
  }
  if (!std::has_single_bit(kinds_) || type.names.empty() || fields_.size() > kMaxFields) return {TypeId::kString};
  return declared.id == TypeId::kMap ? Type::Map(type.children[0], type.children[1]) : type;
}

Type Evidence::DecideLeaf(const Column& column) const {
  if (Saw(ValueKind::kObject)) return DecideObject(column);
  if (kinds_ != 0 && column.type.leaf().is_nested()) return {TypeId::kString};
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
  if (type.nesting() > kMaxNesting) type = {TypeId::kString};
  return {std::move(type), kinds_ == 0 && column.typing == Typing::kUnknown ? Fit::kNothing : Fit::kNatural};
}

}  // namespace penstock
