#include "format/orc/column_reader.h"

#include <algorithm>
#include <numeric>

namespace penstock::orc {
namespace {

constexpr size_t kSlotBytes = 16;

size_t CountOnes(const uint8_t* bytes, size_t size) { return std::accumulate(bytes, bytes + size, uint32_t{0}); }

void Include(Survey& whole, const Survey& part) {
  whole.bytes += part.bytes;
  whole.plain &= part.plain;
}

class NestedReader : public ColumnReader {
 public:
  NestedReader(Stripe& stripe, size_t column) : ColumnReader(stripe, column) {
    for (const uint64_t child : stripe.tail().nodes[column].children) inner_.push_back(MakeColumnReader(stripe, child));
  }

 protected:
  Survey ScanInner(size_t slots, const Type& type, size_t max_bytes) {
    Survey survey{.bytes = slots * kSlotBytes * inner_.size()};
    for (size_t i = 0; i < inner_.size() && survey.bytes <= max_bytes; ++i) {
      const Survey part = inner_[i]->Scan(slots, InnerTypes(type)[i], max_bytes - survey.bytes);
      Include(survey, part);
      if (type.id == TypeId::kMap && i == 0 && part.nulls) survey.plain = false;
    }
    return survey;
  }

  void ReadInner(Vector& parent, size_t rows, const uint8_t* valid) {
    for (size_t i = 0; i < inner_.size(); ++i) inner_[i]->Read(parent.child(i), rows, valid);
  }

  // For each slot in turn, the value of each inner column; in a struct, after its name.
  std::span<const Value> InnerValues(size_t slots, const Type& type, ValueArena& arena) {
    const size_t step = type.id == TypeId::kStruct ? 2 : 1;
    std::vector<Value> items(slots * inner_.size() * step);
    for (size_t i = 0; i < inner_.size(); ++i) {
      for (size_t at = i * step; const Value& value : inner_[i]->ReadValues(slots, InnerTypes(type)[i], arena)) {
        if (step == 2) items[at] = Value::Text(type.names[i]);
        items[at + step - 1] = value;
        at += inner_.size() * step;
      }
    }
    return arena.Keep(std::move(items));
  }

 private:
  std::vector<std::unique_ptr<ColumnReader>> inner_;
};

class StructReader final : public NestedReader {
 public:
  using NestedReader::NestedReader;

 private:
  Survey ScanPresent(size_t count, const Type& type, size_t max_bytes) override {
    return ScanInner(count, type, max_bytes);
  }

  void ReadPresent(Vector& out, Rows rows) override {
    std::memset(rows.slots, 0, rows.size);
    ReadInner(out, rows.size, rows.count < rows.size ? rows.valid : nullptr);
  }

  std::vector<Value> PresentValues(size_t count, const Type& type, ValueArena& arena) override {
    const std::span<const Value> items = InnerValues(count, type, arena);
    const size_t each = type.names.size() * 2;
    std::vector<Value> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = Value::Object(items.subspan(i * each, each));
    return values;
  }
};

// For maps too.
class ListReader final : public NestedReader {
 public:
  ListReader(Stripe& stripe, size_t column)
      : NestedReader(stripe, column), lengths_(&stripe.OpenIntegers(column, StreamKind::kLength, Sign::kUnsigned)) {}

 private:
  Survey ScanPresent(size_t count, const Type& type, size_t max_bytes) override {
    return ScanInner(SumLengths(lengths_->Peek(count), count), type, max_bytes);
  }

  void ReadPresent(Vector& out, Rows rows) override {
    const size_t items = WriteEnds(lengths_->Take(rows.count), rows.count, out.child().size(), rows.as<uint32_t>());
    rows.SpreadEnds();
    if (out.type().is_list()) return ReadInner(out, items, nullptr);
    Vector& entries = out.child();
    std::memset(entries.Prepare<char>(items).slots, 0, items);
    entries.Added(items, 0);
    ReadInner(entries, items, nullptr);
  }

  std::vector<Value> PresentValues(size_t count, const Type& type, ValueArena& arena) override {
    const int64_t* lengths = lengths_->Take(count);
    std::span<const Value> items = InnerValues(SumLengths(lengths, count), type, arena);
    std::vector<Value> values(count);
    for (size_t i = 0; i < count; ++i) {
      values[i] = type.is_list() ? Value::List(items.first(lengths[i])) : Value::Object(items.first(lengths[i] * 2));
      items = items.subspan(values[i].items.size());
    }
    return values;
  }

  IntegerReader* lengths_;
};

}  // namespace

size_t SumLengths(const int64_t* lengths, size_t count) {
  uint64_t sum = 0;
  uint64_t bits = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += lengths[i];
    bits |= lengths[i];
  }
  return bits >> 32 != 0 || sum > kMaxValueBytes ? kMaxValueBytes + 1 : sum;
}

size_t WriteEnds(const int64_t* lengths, size_t count, size_t start, uint32_t* ends) {
  size_t end = start;
  for (size_t i = 0; i < count; ++i) ends[i] = end += lengths[i];
  return end - start;
}

void ColumnReader::Rows::SpreadEnds() const {
  auto* const ends = as<uint32_t>();
  const uint32_t* const starts = ends - 1;
  for (size_t row = size, left = count; row > left; left -= valid[row]) ends[--row] = starts[left];
}

ColumnReader::ColumnReader(Stripe& stripe, size_t column)
    : present_(stripe.Has(column, StreamKind::kPresent) ? &stripe.OpenBits(column, StreamKind::kPresent) : nullptr) {}

Survey ColumnReader::Scan(size_t slots, const Type& type, size_t max_bytes) {
  const size_t count = present_ != nullptr ? CountOnes(present_->Peek(slots), slots) : slots;
  Survey survey = ScanPresent(count, type, max_bytes);
  survey.nulls = count < slots;
  // In a vector, the fields of a NULL struct have slots too.
  if (survey.nulls && type.id == TypeId::kStruct) survey.bytes += (slots - count) * kSlotBytes * CountColumns(type);
  return survey;
}

void ColumnReader::Read(Vector& out, size_t rows, const uint8_t* parent_valid) {
  const Vector::Tail<char> tail = out.Prepare<char>(rows);
  if (present_ != nullptr && parent_valid != nullptr) {
    const uint8_t* present = present_->Take(CountOnes(parent_valid, rows));
    for (size_t row = 0; row < rows; present += parent_valid[row++]) tail.valid[row] = parent_valid[row] & *present;
  } else if (present_ != nullptr || parent_valid != nullptr) {
    std::memcpy(tail.valid, present_ != nullptr ? present_->Take(rows) : parent_valid, rows);
  }
  const size_t count = present_ != nullptr || parent_valid != nullptr ? CountOnes(tail.valid, rows) : rows;
  ReadPresent(out, {tail.slots, tail.valid, rows, count});
  out.Added(rows, rows - count);
}

std::vector<Value> ColumnReader::ReadValues(size_t slots, const Type& type, ValueArena& arena) {
  if (present_ == nullptr) return PresentValues(slots, type, arena);
  const uint8_t* present = present_->Take(slots);
  const std::vector<Value> found = PresentValues(CountOnes(present, slots), type, arena);
  std::vector<Value> values(slots);
  for (size_t slot = 0, next = 0; slot < slots; ++slot) {
    if (present[slot] != 0) values[slot] = found[next++];
  }
  return values;
}

std::vector<Value> ColumnReader::PresentValues(size_t count, const Type& type, ValueArena& arena) {
  Vector plain(type);
  const Vector::Tail<char> tail = plain.Prepare<char>(count);
  ReadPresent(plain, {tail.slots, tail.valid, count, count});
  plain.Added(count, 0);
  std::vector<Value> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = arena.Copy(arena.At(plain, i));
  return values;
}

std::unique_ptr<ColumnReader> MakeColumnReader(Stripe& stripe, size_t column) {
  const Node& node = stripe.tail().nodes[column];
  const bool text = node.kind == Kind::kString || node.kind == Kind::kVarchar || node.kind == Kind::kChar;
  if (text || node.kind == Kind::kBinary) return MakeStringReader(stripe, column);
  if (stripe.HasDictionary(column)) ThrowDamaged("a column that holds no strings has a dictionary");
  if (node.kind == Kind::kStruct) return std::make_unique<StructReader>(stripe, column);
  if (node.kind == Kind::kList || node.kind == Kind::kMap) return std::make_unique<ListReader>(stripe, column);
  const bool time = node.kind == Kind::kDate || node.kind == Kind::kTimestamp || node.kind == Kind::kInstant;
  return time || node.is_spark_timestamp() ? MakeTimeReader(stripe, column) : MakeNumberReader(stripe, column);
}

}  // namespace penstock::orc
