#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/column_builder.h"

namespace penstock {

// Where a source puts its rows: it appends to each column, then calls EndRows(). Full batches go to `on_batch` on the
// same thread, and the memory is used again, so it stays in the processor's cache.
class BatchBuilder {
 public:
  BatchBuilder(const Schema& source, const ValueRules& rules, BatchLimits limits,
               std::function<void(BatchBuilder&)> on_batch);

  std::span<ColumnBuilder> columns() { return columns_; }
  size_t rows() const { return rows_; }
  size_t max_bytes() const { return max_bytes_; }

  // Counts rows that every column now has, whose strings took about `bytes`. Returns whether it sent a batch on, after
  // which the columns may have other targets. Throws what `on_batch` throws.
  bool EndRows(size_t rows, size_t bytes) {
    rows_ += rows;
    bytes_ += bytes + rows * row_bytes_;
    if (rows_ < limits_.rows && bytes_ < max_bytes_) return false;
    Flush();
    return true;
  }

  // Sends on the rows so far, if there are any.
  void Flush();

  // Gives the columns their targets. Those that had none must get one before the first batch can be used.
  void SetTargets(std::span<const std::optional<Target>> targets);

 private:
  void MeasureRow();

  std::vector<ColumnBuilder> columns_;
  BatchLimits limits_;
  std::function<void(BatchBuilder&)> on_batch_;
  size_t row_bytes_ = 0;
  size_t max_bytes_ = 0;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace penstock
