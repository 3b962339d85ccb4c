#include "format/parquet/leaf_cursor.h"

#include <parquet/exception.h>

#include <algorithm>

namespace penstock {
namespace {

constexpr size_t kWindowLevels = 4096;
constexpr size_t kWindowBytes = size_t{256} << 10;

}  // namespace

LeafCursor::LeafCursor(std::string column, std::unique_ptr<ValueDecoder> values, std::vector<int16_t> slots,
                       int16_t present)
    : column_(std::move(column)), values_(std::move(values)), slots_(std::move(slots)), present_(present) {}

void LeafCursor::ThrowDamaged(std::string_view what) const {
  throw parquet::ParquetException("column ", column_, " ", what);
}

bool LeafCursor::Fill(size_t levels) {
  if (level_ < window_.levels) return true;
  levels = std::min(levels, max_levels_);
  if (definitions_.size() < levels) definitions_.resize(levels);
  if (repeated()) repetitions_.resize(definitions_.size());
  window_ = values_->Read(levels, definitions_.data(), repetitions_.data());
  level_ = 0;
  value_ = 0;
  if (CountValues(0, window_.levels) != window_.values) ThrowDamaged("has a page that lacks values");
  if (repeated()) CheckRepetitions();
  // DELTA_BYTE_ARRAY spells out all of a window's values, which may be far more than its page.
  window_bytes_ = values_->Bytes(0, window_.values);
  max_levels_ = std::clamp<size_t>(kWindowBytes * window_.levels / (window_bytes_ + 1), 1, kWindowLevels);
  if (repeated()) window_bytes_ += window_.levels * kItemBytes;
  return window_.levels > 0;
}

// Only a list that has an item can go on, and only with another.
void LeafCursor::CheckRepetitions() {
  for (size_t level = 0; level < window_.levels; ++level) {
    if (std::min(last_definition_, definitions_[level]) < slots_[repetitions_[level]]) {
      ThrowDamaged("continues a list that has not begun");
    }
    last_definition_ = definitions_[level];
  }
}

void LeafCursor::Skip(int64_t rows) {
  while (Fill(kWindowLevels)) {
    size_t level = level_;
    if (!repeated()) {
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

size_t LeafCursor::CountValues(size_t level, size_t end) const {
  const int16_t present = present_;
  uint32_t count = 0;  // Narrow, for the vectoriser.
  for (const int16_t definition : std::span(definitions_).subspan(level, end - level))
    count += definition == present ? 1 : 0;
  return count;
}

size_t LeafCursor::Offer(size_t rows, size_t bytes) {
  if (!Fill(!repeated() ? rows : kWindowLevels)) ThrowDamaged("has fewer rows than its row group");
  if (!repeated() && window_bytes_ <= bytes) return std::min(rows, window_.levels - level_);
  size_t offered = 0;
  for (size_t level = level_, value = value_, used = 0; level < window_.levels; ++level) {
    if (StartsRow(level)) {
      if (offered == rows || used > bytes) break;
      ++offered;
    }
    used += kItemBytes;
    if (definitions_[level] == present_) used += values_->Bytes(value++, 1);
  }
  return offered;
}

void LeafCursor::ExpectEnd() {
  if (Fill(1)) ThrowDamaged("has more rows than its row group");
}

LeafCursor::Run LeafCursor::WholeRows(size_t rows) const {
  if (!repeated()) {
    rows = std::min(rows, window_.levels - level_);
    return {rows, rows};
  }
  // The window's last row may go on in the next.
  Run run;
  for (size_t level = level_ + 1; level < window_.levels && run.rows < rows; ++level) {
    if (StartsRow(level)) run = {run.rows + 1, level - level_};
  }
  return run;
}

bool LeafCursor::StoreValues(size_t levels, Vector& out) {
  const int16_t slot = slots_.back();
  const int16_t present = present_;
  const auto definitions = std::span(definitions_).subspan(level_, levels);
  valid_.resize(levels);
  uint8_t* flag = valid_.data();
  if (!repeated()) {
    for (const int16_t level : definitions) *flag++ = level == present ? 1 : 0;
  } else {
    for (const int16_t level : definitions) {
      *flag = level == present ? 1 : 0;
      flag += level >= slot ? 1 : 0;
    }
  }
  return values_->Store(value_, CountValues(level_, level_ + levels), {valid_.data(), flag}, out);
}

void LeafCursor::StoreShape(size_t levels, const FieldLevels& field, Vector& out) const {
  const bool list = out.has_offsets();
  uint32_t items = list ? out.offsets()[out.size()] : 0;
  const auto [ends, valid] = out.Prepare<uint32_t>(levels);
  size_t count = 0;
  size_t nulls = 0;
  for (size_t level = level_; level < level_ + levels; ++level) {
    const int16_t definition = definitions_[level];
    const int repetition = repeated() ? repetitions_[level] : 0;
    if (definition < field.slot || repetition > field.repetition + (list ? 1 : 0)) continue;
    if (repetition <= field.repetition) ++count;
    if (count == 0) ThrowDamaged("continues a list that has not begun");
    if (definition < field.present) {
      valid[count - 1] = 0;
      ++nulls;
    }
    if (!list) continue;
    if (definition > field.present) ++items;
    ends[count - 1] = items;
  }
  if (!list) std::memset(ends, 0, count);
  out.Added(count, nulls);
}

void LeafCursor::Advance(size_t levels) {
  value_ += CountValues(level_, level_ + levels);
  level_ += levels;
}

int16_t LeafCursor::Definition() {
  if (!Fill(kWindowLevels)) ThrowDamaged("has fewer rows than its row group");
  return definitions_[level_];
}

bool LeafCursor::Repeats(int16_t repetition) { return Fill(kWindowLevels) && repetitions_[level_] == repetition; }

Value LeafCursor::Next(std::string& scratch) {
  const bool present = Definition() == present_;
  ++level_;
  return present ? values_->At(value_++, scratch) : Value();
}

}  // namespace penstock
