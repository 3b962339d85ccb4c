#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/batch.h"

namespace penstock {

// Hashes the values, keys and rows of batches. Equal values of one type have equal hashes: every NaN is one value,
// and a map's entries have no order. The hashes never outlive the process. For one thread at a time.
class RowHasher {
 public:
  // These are places in a batch. `key` may be empty.
  RowHasher(std::vector<size_t> columns, std::vector<size_t> key);

  // The results last until the next call.
  void Hash(const Batch& batch);

  // `column` is a place in `columns`.
  std::span<const uint64_t> values(size_t column) const { return values_[column]; }
  std::span<const uint64_t> rows() const { return rows_; }
  // With no key, a row is known by all of it.
  std::span<const uint64_t> keys() const { return key_.empty() ? rows_ : keys_; }

 private:
  std::vector<size_t> columns_;
  std::vector<size_t> key_;  // Places in `columns_`.
  std::vector<std::vector<uint64_t>> values_;
  std::vector<uint64_t> rows_;
  std::vector<uint64_t> keys_;
};

}  // namespace penstock
