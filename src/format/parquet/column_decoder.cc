#include "format/parquet/column_decoder.h"

#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/schema.h>

#include <algorithm>
#include <ranges>

#include "format/common/spelling.h"

namespace penstock {
namespace {

constexpr size_t kWindowLevels = 4096;
constexpr size_t kWindowBytes = size_t{256} << 10;
constexpr size_t kItemBytes = 8;

}  // namespace

ColumnDecoder::ColumnDecoder(const std::shared_ptr<parquet::ColumnReader>& reader, const Column& column,
                             Calendar calendar, ColumnBuilder& out)
    : name_(column.name), type_(column.type), out_(&out), depths_(1) {
  // INT96 is in UTC if the table's other files say so.
  if (const Type& table = out.source().type;
      reader->type() == parquet::Type::INT96 && table.leaf().id == TypeId::kTimestampTz) {
    type_ = table;
  }
  // A column that needs nanoseconds gets them without going through text.
  if (const Vector* target = out.direct();
      target != nullptr && target->type().id == TypeId::kTimestampNanos && type_.id == TypeId::kTimestamp) {
    type_ = target->type();
  }
  values_ = MakeValueDecoder(reader, type_.leaf(), calendar);

  std::vector<const parquet::schema::Node*> path;
  for (const auto* node = reader->descr()->schema_node().get(); node->parent() != nullptr; node = node->parent()) {
    path.push_back(node);
  }
  for (int16_t level = 0; const parquet::schema::Node* node : path | std::views::reverse) {
    if (!node->is_required()) ++level;
    if (node->is_repeated()) depths_.push_back({.slot = level});
    depths_.back().present = level;
  }
}

void ColumnDecoder::ThrowDamaged(std::string_view what) const {
  throw parquet::ParquetException("column ", name_, " ", what);
}

bool ColumnDecoder::Fill(size_t levels) {
  if (level_ < window_.levels) return true;
  levels = std::min(levels, max_levels_);
  if (definitions_.size() < levels) definitions_.resize(levels);
  if (lists() > 0) repetitions_.resize(definitions_.size());
  window_ = values_->Read(levels, definitions_.data(), repetitions_.data());
  level_ = 0;
  value_ = 0;
  if (CountValues(0, window_.levels) != window_.values) ThrowDamaged("has a page that lacks values");
  if (lists() > 0) CheckRepetitions();
  // DELTA_BYTE_ARRAY spells out all of a window's values, which may be far more than its page.
  window_bytes_ = values_->Bytes(0, window_.values);
  max_levels_ = std::clamp<size_t>(kWindowBytes * window_.levels / (window_bytes_ + 1), 1, kWindowLevels);
  if (lists() > 0) window_bytes_ += window_.levels * kItemBytes;
  return window_.levels > 0;
}

// Only a list that has an item can go on, and only with another.
void ColumnDecoder::CheckRepetitions() {
  for (size_t level = 0; level < window_.levels; ++level) {
    if (std::min(last_definition_, definitions_[level]) < depths_[repetitions_[level]].slot) {
      ThrowDamaged("continues a list that has not begun");
    }
    last_definition_ = definitions_[level];
  }
}

void ColumnDecoder::Skip(int64_t rows) {
  while (Fill(kWindowLevels)) {
    size_t level = level_;
    if (lists() == 0) {
      level += std::min<size_t>(rows, window_.levels - level);
      rows -= static_cast<int64_t>(level - level_);
    } else {
      while (level < window_.levels && !(StartsRow(level) && rows-- == 0)) ++level;
    }
    value_ += CountValues(level_, level);
    level_ = level;
    if (level_ < window_.levels) return;
  }
  ThrowDamaged("has fewer rows than its row group");
}

size_t ColumnDecoder::CountValues(size_t level, size_t end) const {
  const int16_t present = depths_.back().present;
  uint32_t count = 0;  // Narrow, for the vectoriser.
  for (const int16_t definition : std::span(definitions_).subspan(level, end - level))
    count += definition == present ? 1 : 0;
  return count;
}

size_t ColumnDecoder::Offer(size_t rows, size_t bytes) {
  if (!Fill(lists() == 0 ? rows : kWindowLevels)) ThrowDamaged("has fewer rows than its row group");
  if (lists() == 0 && window_bytes_ <= bytes) return std::min(rows, window_.levels - level_);
  size_t offered = 0;
  for (size_t level = level_, value = value_, used = 0; level < window_.levels; ++level) {
    if (StartsRow(level)) {
      if (offered == rows || used > bytes) break;
      ++offered;
    }
    used += kItemBytes;
    if (HasValue(level)) used += values_->Bytes(value++, 1);
  }
  return offered;
}

size_t ColumnDecoder::Take(size_t rows) {
  taken_bytes_ = 0;
  Vector* const direct = out_->direct() != nullptr && out_->direct()->type() == type_ ? out_->direct() : nullptr;
  if (lists() == 0) {
    if (direct != nullptr && Store(level_ + rows, *direct)) return taken_bytes_;
    for (std::string scratch; rows > 0; --rows) out_->Append(NextValue(scratch));
    return taken_bytes_;
  }
  // The window's last row may go on in the next, so it is not known to be whole.
  size_t end = level_;
  size_t whole = 0;
  for (size_t level = level_ + 1; level < window_.levels && whole < rows; ++level) {
    if (!StartsRow(level)) continue;
    end = level;
    ++whole;
  }
  if (direct != nullptr && whole > 0 && Store(end, *direct)) rows -= whole;
  for (; rows > 0; --rows) AppendList();
  return taken_bytes_;
}

void ColumnDecoder::ExpectEnd() {
  if (Fill(1)) ThrowDamaged("has more rows than its row group");
}

bool ColumnDecoder::Store(size_t end, Vector& out) {
  const auto [slot, present] = depths_.back();
  const auto levels = std::span(definitions_).subspan(level_, end - level_);
  valid_.resize(levels.size());
  uint8_t* flag = valid_.data();
  if (lists() == 0) {
    for (const int16_t level : levels) *flag++ = level == present ? 1 : 0;
  } else {
    for (const int16_t level : levels) {
      *flag = level == present ? 1 : 0;
      flag += level >= slot ? 1 : 0;
    }
  }
  const size_t count = CountValues(level_, end);
  Vector* leaf = &out;
  while (leaf->type().is_list()) leaf = &leaf->child();
  const size_t bytes_before = leaf->bytes().size();
  if (!values_->Store(value_, count, {valid_.data(), flag}, *leaf)) return false;
  taken_bytes_ += leaf->bytes().size() - bytes_before + (lists() > 0 ? levels.size() * kItemBytes : 0);
  if (lists() > 0) StoreOffsets(end, 0, out);
  level_ = end;
  value_ += count;
  return true;
}

void ColumnDecoder::StoreOffsets(size_t end, size_t depth, Vector& list) const {
  uint32_t items = list.offsets()[list.size()];
  const auto [ends, valid] = list.Prepare<uint32_t>(end - level_);
  size_t count = 0;
  size_t nulls = 0;
  for (size_t level = level_; level < end; ++level) {
    const int16_t definition = definitions_[level];
    const auto repetition = static_cast<size_t>(repetitions_[level]);
    if (definition < depths_[depth].slot || repetition > depth + 1) continue;
    if (repetition <= depth) ++count;
    if (definition < depths_[depth].present) {
      valid[count - 1] = 0;
      ++nulls;
    }
    if (definition >= depths_[depth + 1].slot) ++items;
    ends[count - 1] = items;
  }
  list.Added(count, nulls);
  if (depth + 1 < lists()) StoreOffsets(end, depth + 1, list.child());
}

void ColumnDecoder::AppendList() {
  Value list = ReadItem(0);
  if (list.kind == ValueKind::kList) {
    SpellAsJson(list, texts_.emplace_back());
    list.text = texts_.back();
  }
  out_->Append(list);
  texts_.clear();
  items_.clear();
}

Value ColumnDecoder::ReadItem(size_t depth) {
  taken_bytes_ += kItemBytes;
  if (depth == lists()) {
    std::string scratch;
    Value value = NextValue(scratch);
    if (!value.text.empty()) value.text = texts_.emplace_back(value.text);
    return value;
  }
  if (const int16_t definition = definitions_[level_]; definition < depths_[depth + 1].slot) {
    ++level_;
    return definition < depths_[depth].present ? Value() : Value::List({}, {});
  }
  std::vector<Value>& items = items_.emplace_back();
  do {
    items.push_back(ReadItem(depth + 1));
  } while (Fill(kWindowLevels) && std::cmp_equal(repetitions_[level_], depth + 1));
  return Value::List(items, {});
}

Value ColumnDecoder::NextValue(std::string& scratch) {
  const Value value = HasValue(level_++) ? values_->At(value_++, scratch) : Value();
  taken_bytes_ += value.text.size();
  return value;
}

}  // namespace penstock
