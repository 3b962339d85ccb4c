#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/schema.h"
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

// The way from a column down to one of its leaves.
struct LeafPath {
  struct Step {
    size_t child = 0;
    bool optional = true;  // All are, but a map's entries and keys.
  };
  size_t column = 0;
  std::vector<Step> steps{};
  int max_repetition = 0;
  int max_definition = 1;
  Type type{};
};

// In the order of the file's schema.
std::vector<LeafPath> LeafPaths(const Schema& schema);

// Turns one leaf of a column into version 1 data pages: repetition and definition levels, then values. Pages end
// between batches.
class ColumnEncoder {
 public:
  // `arena` must outlive it.
  ColumnEncoder(const LeafPlan& leaf, LeafPath path, PageLimits limits, PageArena& arena);

  void Add(const Batch& batch);
  // What is held outside the arena.
  size_t open_bytes() const { return values_->page_bytes() + values_->dictionary_bytes() + definitions_.size() / 8; }
  EncodedChunk EndChunk();

 private:
  void AddFlatLevels(const Vector& column);
  struct Levels {
    uint8_t definition = 0;
    uint8_t repetition = 0;
    uint8_t lists = 0;
  };
  void AddNestedLevels(const Vector& vector, size_t row, size_t step, Levels levels);
  void EndPage();
  void EncodeLevels(const Buffer& levels, int max_level) const;

  std::unique_ptr<ValueEncoder> values_;
  LeafPath path_;
  PageLimits limits_;
  PageArena* arena_;
  size_t levels_ = 0;
  Buffer definitions_;  // Empty while a flat column's page has no NULL.
  Buffer repetitions_;
  EncodedChunk chunk_;
};

}  // namespace penstock
