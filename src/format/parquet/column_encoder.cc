#include "format/parquet/column_encoder.h"

#include <bit>
#include <utility>

#include "format/parquet/packing.h"

namespace penstock {

ColumnEncoder::ColumnEncoder(const LeafPlan& leaf, int list_depth, PageLimits limits, PageArena& arena)
    : values_(MakeValueEncoder(leaf)), list_depth_(list_depth), limits_(limits), arena_(&arena) {}

void ColumnEncoder::Add(const Vector& column) {
  const Vector* leaf = &column;
  if (list_depth_ == 0) {
    AddFlatLevels(column);
  } else {
    for (size_t row = 0; row < column.size(); ++row) AddNestedLevels(column, row, 0, 0);
    levels_ = definitions_.size();
    while (leaf->type().is_list()) leaf = &leaf->child();
  }
  values_->Add(*leaf);
  if (levels_ >= limits_.levels || values_->page_bytes() >= limits_.bytes) EndPage();
}

void ColumnEncoder::AddFlatLevels(const Vector& column) {
  if (column.null_count() > 0 || !definitions_.empty()) {
    const size_t missing = levels_ - definitions_.size();
    std::memset(definitions_.Extend(missing), 1, missing);
    definitions_.Append(column.valid(), column.size());
    chunk_.null_count += static_cast<int64_t>(column.null_count());
  }
  levels_ += column.size();
}

void ColumnEncoder::AddNestedLevels(const Vector& vector, size_t row, uint8_t depth, uint8_t repetition) {
  const bool list = depth < list_depth_;
  if (list && vector.offsets()[row] < vector.offsets()[row + 1]) {
    const auto inner = static_cast<uint8_t>(depth + 1);
    for (size_t item = vector.offsets()[row]; item < vector.offsets()[row + 1]; ++item) {
      AddNestedLevels(vector.child(), item, inner, item == vector.offsets()[row] ? repetition : inner);
    }
    return;
  }
  definitions_.AppendValue(static_cast<uint8_t>(2 * depth + vector.valid()[row]));
  repetitions_.AppendValue(repetition);
  if (list || vector.valid()[row] == 0) ++chunk_.null_count;
}

void ColumnEncoder::EncodeLevels(const Buffer& levels, int max_level) const {
  Buffer& out = arena_->uncompressed;
  const size_t length_at = out.size();
  out.Extend<uint32_t>(1);
  const int width = std::bit_width(static_cast<unsigned>(max_level));
  if (levels.empty()) {
    EncodeRun(max_level, levels_, width, out);
  } else {
    EncodeHybrid(levels.as<uint8_t>(), width, out);
  }
  Put(out.data() + length_at, static_cast<uint32_t>(out.size() - length_at - sizeof(uint32_t)));
}

void ColumnEncoder::EndPage() {
  Buffer& raw = arena_->uncompressed;
  raw.Clear();
  if (list_depth_ > 0) EncodeLevels(repetitions_, list_depth_);
  EncodeLevels(definitions_, 2 * list_depth_ + 1);
  const PageEncoding encoding = values_->EndPage(raw);
  const size_t offset = arena_->pages.size();
  arena_->compress(raw.view(), arena_->pages);
  chunk_.pages.push_back({offset, arena_->pages.size() - offset, raw.size(), static_cast<int32_t>(levels_), encoding});
  levels_ = 0;
  definitions_.Clear();
  repetitions_.Clear();
}

EncodedChunk ColumnEncoder::EndChunk() {
  if (levels_ > 0) EndPage();
  chunk_.summary = values_->EndChunk();
  return std::exchange(chunk_, {});
}

}  // namespace penstock
