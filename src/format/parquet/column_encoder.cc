#include "format/parquet/column_encoder.h"

#include <bit>
#include <utility>

#include "format/parquet/packing.h"

namespace penstock {

namespace {

void AddLeafPaths(const Type& type, const LeafPath& path, std::vector<LeafPath>& paths, bool entries = false) {
  if (!type.is_nested()) paths.emplace_back(path).type = type;
  const bool map = type.id == TypeId::kMap;
  for (size_t child = 0; child < type.children.size(); ++child) {
    LeafPath inner = path;
    const int repeats = type.id == TypeId::kStruct ? 0 : 1;
    const bool optional = inner.steps.emplace_back(child, !map && !(entries && child == 0)).optional;
    inner.max_repetition += repeats;
    inner.max_definition += repeats + (optional ? 1 : 0);
    AddLeafPaths(type.children[child], inner, paths, map);
  }
}

}  // namespace

std::vector<LeafPath> LeafPaths(const Schema& schema) {
  std::vector<LeafPath> paths;
  for (size_t i = 0; i < schema.columns.size(); ++i) AddLeafPaths(schema.columns[i].type, {.column = i}, paths);
  return paths;
}

ColumnEncoder::ColumnEncoder(const LeafPlan& leaf, LeafPath path, PageLimits limits, PageArena& arena)
    : values_(MakeValueEncoder(leaf)), path_(std::move(path)), limits_(limits), arena_(&arena) {}

void ColumnEncoder::Add(const Batch& batch) {
  const Vector& column = *batch.columns[path_.column];
  const Vector* leaf = &column;
  if (path_.steps.empty()) {
    AddFlatLevels(column);
  } else {
    for (size_t row = 0; row < column.size(); ++row) AddNestedLevels(column, row, 0, {});
    levels_ = definitions_.size();
    for (const LeafPath::Step& step : path_.steps) leaf = &leaf->child(step.child);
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

void ColumnEncoder::AddNestedLevels(const Vector& vector, size_t row, size_t step, Levels levels) {
  const bool valid = vector.valid()[row] != 0;
  if (valid && (step == 0 || path_.steps[step - 1].optional)) ++levels.definition;
  if (valid && step < path_.steps.size()) {
    const Vector& child = vector.child(path_.steps[step].child);
    if (!vector.has_offsets()) return AddNestedLevels(child, row, step + 1, levels);
    if (const size_t first = vector.offsets()[row], end = vector.offsets()[row + 1]; first < end) {
      ++levels.definition;
      ++levels.lists;
      for (size_t item = first; item < end; ++item, levels.repetition = levels.lists) {
        AddNestedLevels(child, item, step + 1, levels);
      }
      return;
    }
  }
  definitions_.AppendValue(levels.definition);
  repetitions_.AppendValue(levels.repetition);
  if (levels.definition < path_.max_definition) ++chunk_.null_count;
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
  if (path_.max_repetition > 0) EncodeLevels(repetitions_, path_.max_repetition);
  EncodeLevels(definitions_, path_.max_definition);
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
