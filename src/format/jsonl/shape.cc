#include "format/jsonl/shape.h"

#include <algorithm>
#include <numeric>

#include "core/number.h"
#include "format/jsonl/scalars.h"

namespace penstock {
namespace {

enum Seen : uint32_t {  // NOLINT(performance-enum-size,cppcoreguidelines-use-enum-class)
  kSeenBoolean = 1U << 0,
  kSeenInteger = 1U << 1,
  kSeenDecimal = 1U << 2,
  kSeenReal = 1U << 3,  // With an exponent, or what only a real holds.
  kSeenQuotedReal = 1U << 4,
  kSeenDate = 1U << 5,
  kSeenTimestamp = 1U << 6,
  kSeenNanos = 1U << 7,
  kSeenInstant = 1U << 8,
  kSeenString = 1U << 9,
  kSeenArray = 1U << 10,
  kSeenObject = 1U << 11,
  kSeenOpaque = 1U << 12,  // Too deep, too varied, or with a key twice.
};
constexpr uint32_t kAnyNumber = kSeenInteger | kSeenDecimal | kSeenReal | kSeenQuotedReal;
constexpr uint32_t kAnyString = kSeenQuotedReal | kSeenDate | kSeenTimestamp | kSeenNanos | kSeenInstant | kSeenString;

// The most keys of the rows or of an object in them, and the most shapes in all below either.
size_t MostKeys(int depth) { return depth == 0 ? 4096 : 1000; }
size_t MostShapes(int depth) { return 4 * MostKeys(depth); }

uint32_t KindOfString(std::string_view text) {
  switch (ReadTime(text).id) {
    case TypeId::kDate:
      return kSeenDate;
    case TypeId::kTimestamp:
      return kSeenTimestamp;
    case TypeId::kTimestampNanos:
      return kSeenNanos;
    case TypeId::kTimestampTz:
      return kSeenInstant;
    default:
      return IsQuotedNonFinite(text) ? kSeenQuotedReal : kSeenString;
  }
}

}  // namespace

bool JsonShape::Note(uint32_t kinds) {
  kinds_ |= kinds;
  if (kinds_ == kSeenArray || kinds_ == kSeenObject) return true;
  if (!children_.empty()) {
    children_.clear();
    keys_ = {};
  }
  return false;
}

void JsonShape::ObserveRow(const RowStart& row) {
  constexpr size_t kTokensBetweenPrunings = 100'000;
  Observe(*row.token, row, 0);
  unpruned_tokens_ += row.token->end() - row.token;
  if (unpruned_tokens_ < kTokensBetweenPrunings) return;
  unpruned_tokens_ = 0;
  Prune(0);
}

void JsonShape::Observe(const JsonToken& value, const RowStart& row, int depth) {
  const JsonKind kind = value.kind();
  if (kind == JsonKind::kBoolean) Note(kSeenBoolean);
  if (kind == JsonKind::kNumber) ObserveNumber(value.text());
  if (kind == JsonKind::kString && (kinds_ & kSeenString) == 0) Note(KindOfString(value.text()));
  if (kind < JsonKind::kArray) return;
  if (!Note(depth == kMaxNesting ? kSeenOpaque : kind == JsonKind::kArray ? kSeenArray : kSeenObject)) return;
  if (kind == JsonKind::kObject) return ObserveObject(value, row, depth);
  children_.resize(1);
  for (const JsonToken* item = value.begin(); item != value.end(); item = item->end())
    children_.front().Observe(*item, row, depth + 1);
}

void JsonShape::ObserveNumber(std::string_view number) {
  constexpr size_t kSureDigits = 15;
  const std::string_view digits = number.substr(number.starts_with('-') ? 1 : 0);
  const size_t point = std::ranges::find(digits, '.') - digits.begin();
  const bool zero = std::ranges::all_of(digits, [](char c) { return c == '0' || c == '.'; });
  const bool real = std::ranges::any_of(digits, [](char c) { return c > '9'; }) || (zero && number.starts_with('-'));
  if (!beyond_double_ && (real || digits.size() > kSureDigits)) beyond_double_ = !ReadReal<double>(number);
  if (real) return static_cast<void>(Note(kSeenReal));
  integer_digits_ = std::max<int64_t>(integer_digits_, digits.starts_with('0') ? 0 : static_cast<int64_t>(point));
  scale_ = std::max(scale_, std::ssize(digits) - static_cast<int64_t>(point) - 1);
  const std::optional<Int128> whole = ReadScaled(number, 0);
  Note(whole && *whole == static_cast<int64_t>(*whole) ? kSeenInteger : kSeenDecimal);
}

// A row that has a key twice is a bad one, and says nothing of the type.
void JsonShape::ObserveObject(const JsonToken& object, const RowStart& row, int depth) {
  bool repeats = false;
  size_t field = KeyIndex::kNone;
  ++objects_;
  ForEachMember(object, [&](std::string_view key, const JsonToken& value) {
    ++members_;
    if (!is_map_) field = keys_.Find(key, field + 1);
    // A struct's field needs a name.
    if (!is_map_ && field == KeyIndex::kNone && (children_.size() >= MostKeys(depth) || (key.empty() && depth > 0)))
      BecomeMap();
    if (is_map_) return children_.front().Observe(value, row, depth + 1);
    if (field == KeyIndex::kNone) {
      field = keys_.Add(key);
      children_.emplace_back().rank_ = {std::string(row.path), row.offset + (&value - row.token)};
    }
    repeats |= std::exchange(children_[field].last_object_, objects_) == objects_;
    children_[field].Observe(value, row, depth + 1);
  });
  if (depth > 0 && (repeats || (is_map_ && FindRepeatedKey(object)))) Note(kSeenOpaque);
}

void JsonShape::BecomeMap() {
  if (is_map_) return;
  JsonShape values;
  for (JsonShape& field : children_) values.Merge(std::move(field));
  children_.clear();
  children_.push_back(std::move(values));
  keys_ = {};
  is_map_ = true;
}

void JsonShape::MergeRows(JsonShape other) {
  Merge(std::move(other));
  Prune(0);
}

void JsonShape::Merge(JsonShape other) {
  beyond_double_ |= other.beyond_double_;
  integer_digits_ = std::max(integer_digits_, other.integer_digits_);
  scale_ = std::max(scale_, other.scale_);
  objects_ += other.objects_;
  members_ += other.members_;
  if (other.kinds_ == 0 || !Note(other.kinds_)) return;
  if (is_map_ || other.is_map_) {
    BecomeMap();
    other.BecomeMap();
  }
  if (kinds_ == kSeenArray || is_map_) {
    children_.resize(1);
    return children_.front().Merge(std::move(other.children_.front()));
  }
  for (size_t i = 0; i < other.children_.size(); ++i) {
    size_t field = keys_.Find(other.names()[i], i);
    if (field == KeyIndex::kNone) {
      field = keys_.Add(other.names()[i]);
      children_.emplace_back().rank_ = other.children_[i].rank_;
    }
    children_[field].rank_ = std::min(children_[field].rank_, other.children_[i].rank_);
    children_[field].Merge(std::move(other.children_[i]));
  }
}

size_t JsonShape::Prune(int depth) {
  size_t count = 1;
  for (JsonShape& inner : children_) count += inner.Prune(depth + 1);
  if (keys_.names().empty() || (children_.size() <= MostKeys(depth) && count <= MostShapes(depth))) return count;
  BecomeMap();
  return 1 + children_.front().Prune(depth + 1);
}

void JsonShape::SettleRows() { Settle(0); }

void JsonShape::Settle(int depth) {
  constexpr int64_t kFewKeys = 100;
  constexpr int64_t kSparseness = 10;
  const int64_t keys = std::ssize(names());
  // Keys that are many and rare are data, such as the names of users.
  const bool sparse = keys > kFewKeys && members_ * kSparseness < objects_ * keys;
  if (depth > 0 && kinds_ == kSeenObject && (keys == 0 || sparse)) BecomeMap();
  if (is_map_) Prune(depth);
  for (JsonShape& inner : children_) inner.Settle(depth + 1);
  std::vector<size_t> order(names().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t field) -> const Rank& { return children_[field].rank_; });
  if (order.empty()) return;
  KeyIndex sorted_keys;
  std::vector<JsonShape> sorted;
  for (const size_t field : order) {
    sorted_keys.Add(names()[field]);
    sorted.push_back(std::move(children_[field]));
  }
  keys_ = std::move(sorted_keys);
  children_ = std::move(sorted);
}

// The choice is the one that delimited text makes.
std::optional<Type> JsonShape::NumberType() const {
  constexpr int64_t kMostDecimalPlaces = 9;
  if (kinds_ == kSeenInteger) return Type{TypeId::kInt64};
  const int64_t digits = integer_digits_ + scale_;
  const bool decimals = (kinds_ & (kSeenReal | kSeenQuotedReal)) == 0 && digits <= kMaxDecimalDigits;
  if (!beyond_double_ && (!decimals || scale_ > kMostDecimalPlaces)) return Type{TypeId::kDouble};
  if (!decimals) return std::nullopt;
  return Type::Decimal(digits <= 15 ? 18 : kMaxDecimalDigits, static_cast<int>(scale_));
}

bool JsonShape::is_json_text() const {
  if ((kinds_ & ~kAnyString) == 0 || kinds_ == kSeenBoolean || kinds_ == kSeenArray || kinds_ == kSeenObject)
    return false;
  return (kinds_ & ~kAnyNumber) != 0 || !NumberType();
}

bool JsonShape::HoldsJsonText() const {
  return is_json_text() || std::ranges::any_of(children_, &JsonShape::HoldsJsonText);
}

Type JsonShape::Decide() const {
  if (kinds_ == kSeenBoolean) return {TypeId::kBoolean};
  if (kinds_ == kSeenDate) return {TypeId::kDate};
  if (kinds_ == kSeenTimestamp) return {TypeId::kTimestamp};
  if (kinds_ == kSeenInstant) return {TypeId::kTimestampTz};
  if ((kinds_ & ~kSeenTimestamp) == kSeenNanos) return {TypeId::kTimestampNanos};
  if ((kinds_ & ~kAnyString) == 0 || is_json_text()) return {TypeId::kString};
  if (kinds_ == kSeenArray) return Type::List(child().Decide());
  if (kinds_ != kSeenObject) return NumberType().value_or(Type());
  if (is_map_) return Type::Map({TypeId::kString}, child().Decide());
  std::vector<Type> fields;
  fields.reserve(children_.size());
  for (const JsonShape& field : children_) fields.push_back(field.Decide());
  return Type::Struct(names(), std::move(fields));
}

}  // namespace penstock
