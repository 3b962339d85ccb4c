#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "format/parquet/value_encoder.h"

namespace penstock {

// A finished data page, whose compressed bytes lie in its row group's arena.
struct EncodedPage {
  size_t offset = 0;
  size_t bytes = 0;
  size_t uncompressed_bytes = 0;
  int32_t levels = 0;
  PageEncoding encoding = PageEncoding::kPlain;
};

struct EncodedChunk {
  std::vector<EncodedPage> pages;
  ChunkSummary summary;
  int64_t null_count = 0;
};

// What the columns of one row group share.
struct PageArena {
  Buffer pages;
  Buffer uncompressed;
  std::function<void(std::string_view page, Buffer& out)> compress;
};

struct PageLimits {
  size_t levels = 0;
  size_t bytes = 0;
};

// Turns one column into version 1 data pages: repetition and definition levels, then values. Every list and value is
// optional, so the column's definition level is 1, plus 2 for each list around the value. Pages end between batches.
class ColumnEncoder {
 public:
  // `arena` must outlive it.
  ColumnEncoder(const LeafPlan& leaf, int list_depth, PageLimits limits, PageArena& arena);

  void Add(const Vector& column);
  // What is held outside the arena.
  size_t open_bytes() const { return values_->page_bytes() + values_->dictionary_bytes() + definitions_.size() / 8; }
  EncodedChunk EndChunk();

 private:
  void AddFlatLevels(const Vector& column);
  void AddNestedLevels(const Vector& vector, size_t row, uint8_t depth, uint8_t repetition);
  void EndPage();
  void EncodeLevels(const Buffer& levels, int max_level) const;

  std::unique_ptr<ValueEncoder> values_;
  int list_depth_;
  PageLimits limits_;
  PageArena* arena_;
  size_t levels_ = 0;
  Buffer definitions_;  // Empty while a flat column's page has no NULL.
  Buffer repetitions_;
  EncodedChunk chunk_;
};

}  // namespace penstock
