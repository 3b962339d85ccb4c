#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "format/avro/schema.h"

namespace penstock {

// Finds where each field of each row starts, and checks every length, count and tag on the way. So the rows can then be
// decoded a column at a time, with no checks.
class AvroScanner {
 public:
  struct Rows {
    size_t count = 0;
    size_t encoded_bytes = 0;
    size_t decoded_bytes = 0;  // An estimate.
  };

  // The record must outlive it.
  explicit AvroScanner(const AvroNode& record) : record_(&record) {}

  // Both throw if the bytes are damaged.
  void StartBlock(int64_t rows);
  // Takes whole rows from the start of `bytes`, which have a Buffer's padding; none, if the first is not all there.
  Rows Scan(std::string_view bytes, size_t max_rows, size_t max_decoded_bytes);

  // Where that field starts in `bytes`, for each row.
  const uint32_t* starts(size_t field) const { return starts_.data() + field * stride_; }

 private:
  // Each returns where the value ends, which is past end_ if it is not all there.
  const char* Skip(const AvroNode* node, const char* at, int depth);
  const char* SkipRecord(const AvroNode& record, const char* at, int depth);
  const char* SkipArray(const AvroNode& item, const char* at, int depth);
  const char* SkipBytes(const char* at, int64_t bytes) const;
  int64_t Checked(int64_t (*take)(const char*&), const char*& at) const;
  void CountEmpty(uint64_t count, const AvroNode& node);

  const AvroNode* record_;
  std::vector<uint32_t> starts_;
  size_t stride_ = 0;
  const char* end_ = nullptr;
  int64_t row_values_ = 0;
  int64_t empty_values_ = 0;  // Those of the block so far that take no bytes.
};

}  // namespace penstock
