#include "core/column_builder.h"

#include <simdutf.h>

#include <algorithm>
#include <utility>

#include "core/json.h"
#include "core/text.h"

namespace penstock {
namespace {

void AppendConverted(Vector& vector, const Converted& value) {
  switch (vector.storage()) {
    case Storage::kByte:
      return vector.Append(static_cast<uint8_t>(value.integer));
    case Storage::kInt32:
      return vector.Append(static_cast<int32_t>(value.integer));
    case Storage::kInt64:
      return vector.Append(static_cast<int64_t>(value.integer));
    case Storage::kInt128:
      return vector.Append(value.integer);
    case Storage::kFloat:
      return vector.Append(static_cast<float>(value.real));
    case Storage::kDouble:
      return vector.Append(value.real);
    case Storage::kBytes:
      return vector.AppendString(value.bytes);
    case Storage::kList:
    case Storage::kStruct:
      std::unreachable();
  }
}

// Checks the whole column in one pass: every value is UTF-8 if all of them together are, and none starts in the
// middle of a character.
bool HoldsOnlyUtf8(const Vector& strings) {
  if (strings.type().id != TypeId::kString) return std::ranges::all_of(strings.children(), HoldsOnlyUtf8);
  const std::string_view all = strings.bytes().view();
  const simdutf::result ascii = simdutf::validate_ascii_with_errors(all.data(), all.size());
  if (ascii.error == simdutf::SUCCESS) return true;
  return IsUtf8(all.substr(ascii.count)) &&
         std::all_of(strings.offsets(), strings.offsets() + strings.size(),
                     [&](uint32_t start) { return start == all.size() || (all[start] & 0xC0) != 0x80; });
}

}  // namespace

ColumnBuilder::ColumnBuilder(Column source, ValueRules rules)
    : vector_(source.type), converter_(Fit::kNothing, rules.zone), source_(std::move(source)), rules_(rules) {}

void ColumnBuilder::SetTarget(const Target& target) {
  vector_ = Vector(target.type);
  converter_ = Converter(target.fit, rules_.zone);
  has_target_ = true;
  for (const Value& value : std::exchange(held_, {})) Append(value);
  held_arena_.Clear();
}

void ColumnBuilder::Append(const Value& value) {
  whole_ = &value;
  row_ = vector_.size();
  if (!has_target_) {
    held_.push_back(held_arena_.Copy(value));
    Observe(value);
  } else if (!AppendTo(vector_, value)) {
    Observe(value);
    outgrown_ = true;
  }
}

bool ColumnBuilder::RuleTakesNonFinite() const {
  const Type& declared = source_.type.leaf();
  return rules_.unfit != UnfitRule::kError && (declared.id == TypeId::kDecimal || declared.is_temporal());
}

Vector& ColumnBuilder::BeginTyped(const Type& type) {
  if (direct() != nullptr && vector_.type() == type) return vector_;
  return typed_ && typed_->type() == type ? *typed_ : typed_.emplace(type);
}

void ColumnBuilder::EndTyped() {
  if (!typed_) return;
  AppendEach(*typed_);
  typed_->Clear();
}

void ColumnBuilder::AppendEach(const Vector& values) {
  ValueArena arena;
  for (size_t row = 0; row < values.size(); ++row) {
    Append(arena.At(values, row));
    arena.Clear();
  }
}

bool ColumnBuilder::AppendList(Vector& vector, const Value& list) {
  bool fits = true;
  for (const Value& item : list.items) {
    // An array of text is not where an array of more dimensions belongs.
    const bool deeper = item.kind == ValueKind::kList && !vector.child().type().is_list() && fit() != Fit::kCast;
    fits &= deeper ? AppendMisfit(vector.child(), item, {}) : AppendTo(vector.child(), item);
  }
  vector.EndList();
  return fits;
}

bool ColumnBuilder::AppendMap(Vector& vector, const Value& object) {
  for (size_t i = 0; i < object.items.size(); i += 2) {
    if (object.items[i].kind == ValueKind::kNull) return AppendMisfit(vector, object, {});
  }
  Vector& entries = vector.child();
  const size_t null_keys = entries.child(0).null_count();
  bool fits = true;
  for (size_t i = 0; i < object.items.size(); i += 2) {
    fits &= AppendTo(entries.child(0), object.items[i]);
    fits &= AppendTo(entries.child(1), object.items[i + 1]);
    entries.EndStruct();
  }
  vector.EndList();
  // The rule for unfit values cannot make a key NULL.
  if (fits && !refusal_ && entries.child(0).null_count() > null_keys) {
    std::string scratch;
    refusal_ = Refusal{row_, Excerpt(object.Spell(scratch)), Outcome::kUnfit};
  }
  return fits;
}

bool ColumnBuilder::AppendStruct(Vector& vector, const Value& object) {
  const std::vector<std::string>& names = vector.type().names;
  std::vector<const Value*> fields(names.size());
  for (size_t i = 0, next = 0; i < object.items.size(); i += 2) {
    const Value& name = object.items[i];
    const Value& value = object.items[i + 1];
    const bool in_order = next < names.size() && names[next] == name.text;
    const std::optional<size_t> field = in_order ? next : FindName(name.text, names);
    const bool known = name.kind == ValueKind::kText && field && (!widens() || names[*field] == name.text);
    if (!known && value.kind == ValueKind::kNull) continue;
    if (!known || fields[*field] != nullptr) return AppendMisfit(vector, object, {});
    fields[*field] = &value;
    next = *field + 1;
  }
  bool fits = true;
  for (size_t i = 0; i < fields.size(); ++i)
    fits &= AppendTo(vector.child(i), fields[i] != nullptr ? *fields[i] : Value());
  vector.EndStruct();
  return fits;
}

bool ColumnBuilder::AppendTo(Vector& vector, const Value& value) {
  if (value.kind == ValueKind::kNull) {
    vector.AppendNull();
    return true;
  }
  const Type& type = vector.type();
  if (value.kind == ValueKind::kList && type.is_list()) return AppendList(vector, value);
  if (value.kind == ValueKind::kObject && type.id == TypeId::kMap) return AppendMap(vector, value);
  if (value.kind == ValueKind::kObject && type.id == TypeId::kStruct) return AppendStruct(vector, value);
  if (value.kind == ValueKind::kText && type.is_nested() && !widens()) {
    ValueArena arena;
    const std::optional<Value> parsed = ParseJson(value.text, type, arena);
    if (parsed && parsed->kind != ValueKind::kText) return AppendTo(vector, *parsed);
  }
  const Converted converted = converter_.Convert(value, type);
  if (converted.outcome == Outcome::kRounded && fit() == Fit::kCast) {
    ++changes_.rounded;
  } else if (converted.outcome != Outcome::kExact) {
    return AppendMisfit(vector, value, converted);
  }
  // A number that goes into a column of text fits, but the user is to be told.
  const bool number = value.kind == ValueKind::kInteger || value.kind == ValueKind::kReal;
  if (number && fit() == Fit::kNatural && vector_.storage() == Storage::kBytes) Observe(value);
  AppendConverted(vector, converted);
  return true;
}

bool ColumnBuilder::AppendMisfit(Vector& vector, const Value& value, const Converted& converted) {
  const bool widens = this->widens() && !(RuleTakesNonFinite() && IsNonFinite(value));
  if (!widens && rules_.unfit == UnfitRule::kClamp && converted.outcome == Outcome::kBeyond) {
    ++changes_.clamped;
    AppendConverted(vector, converted);
    return true;
  }
  if (!widens && rules_.unfit == UnfitRule::kNull) {
    ++changes_.nulled;
  } else if (!widens && !refusal_) {
    std::string scratch;
    const Value& shown = value.is_nested() ? *whole_ : value;
    refusal_ = Refusal{row_, Excerpt(shown.Spell(scratch)), converted.outcome};
  }
  vector.AppendNull();
  return !widens;
}

void ColumnBuilder::Seal() {
  if (!HoldsOnlyUtf8(vector_)) AppendEach(std::exchange(vector_, Vector(vector_.type())));
}

void ColumnBuilder::Clear() {
  vector_.Clear();
  refusal_.reset();
}

}  // namespace penstock
