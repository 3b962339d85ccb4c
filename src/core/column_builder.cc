#include "core/column_builder.h"

#include <simdutf.h>

#include <algorithm>
#include <utility>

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
      std::unreachable();
  }
}

// Checks the whole column in one pass: every value is UTF-8 if all of them together are, and none starts in the
// middle of a character.
bool HoldsOnlyUtf8(const Vector& strings) {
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
  held_text_.clear();
  held_items_.clear();
}

void ColumnBuilder::Append(const Value& value) {
  whole_ = &value;
  if (!has_target_) {
    held_.push_back(Keep(value));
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

Value ColumnBuilder::Keep(const Value& value) {
  Value kept = value;
  if (!value.text.empty()) kept.text = held_text_.emplace_back(value.text);
  if (!value.items.empty()) {
    std::vector<Value> items;
    items.reserve(value.items.size());
    for (const Value& item : value.items) items.push_back(Keep(item));
    kept.items = held_items_.emplace_back(std::move(items));
  }
  return kept;
}

bool ColumnBuilder::AppendTo(Vector& vector, const Value& value) {
  if (value.kind == ValueKind::kNull) {
    vector.AppendNull();
    return true;
  }
  if (value.kind == ValueKind::kList && vector.type().is_list()) {
    bool fits = true;
    for (const Value& item : value.items) fits &= AppendTo(vector.child(), item);
    vector.EndList();
    return fits;
  }
  // Only a whole value may become its spelling. An inner list has none of its own.
  const bool inner_list = value.kind == ValueKind::kList && &vector != &vector_;
  const Converted converted = inner_list ? Converted{} : converter_.Convert(value, vector.type());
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
  const bool widens = fit() <= Fit::kNatural && !(RuleTakesNonFinite() && IsNonFinite(value));
  if (!widens && rules_.unfit == UnfitRule::kClamp && converted.outcome == Outcome::kBeyond) {
    ++changes_.clamped;
    AppendConverted(vector, converted);
    return true;
  }
  if (!widens && rules_.unfit == UnfitRule::kNull) {
    ++changes_.nulled;
  } else if (!widens && !refusal_) {
    std::string scratch;
    // An inner list has no spelling of its own.
    const Value& shown = value.kind == ValueKind::kList ? *whole_ : value;
    refusal_ = Refusal{vector_.size(), Excerpt(shown.Spell(scratch)), converted.outcome};
  }
  vector.AppendNull();
  return !widens;
}

void ColumnBuilder::Seal() {
  if (vector_.type().id != TypeId::kString || HoldsOnlyUtf8(vector_)) return;
  const Vector unchecked = std::exchange(vector_, Vector(vector_.type()));
  for (size_t row = 0; row < unchecked.size(); ++row) {
    Append(unchecked.valid()[row] != 0 ? Value::Text(unchecked.StringAt(row)) : Value());
  }
}

void ColumnBuilder::Clear() {
  vector_.Clear();
  refusal_.reset();
}

}  // namespace penstock
