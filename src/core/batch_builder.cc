#include "core/batch_builder.h"

#include <algorithm>

namespace penstock {

BatchBuilder::BatchBuilder(const Schema& source, const ValueRules& rules, BatchLimits limits,
                           std::function<void(BatchBuilder&)> on_batch)
    : limits_(limits), on_batch_(std::move(on_batch)) {
  columns_.reserve(source.columns.size());
  for (const Column& column : source.columns) columns_.emplace_back(column, rules);
  MeasureRow();
}

void BatchBuilder::Flush() {
  if (rows_ == 0) return;
  on_batch_(*this);
  for (ColumnBuilder& column : columns_) column.Clear();
  rows_ = 0;
  bytes_ = 0;
}

void BatchBuilder::SetTargets(std::span<const std::optional<Target>> targets) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (const std::optional<Target>& target = targets[i]; target && !columns_[i].has_target()) {
      columns_[i].SetTarget(*target);
    }
  }
  MeasureRow();
}

void BatchBuilder::MeasureRow() {
  row_bytes_ = 0;
  max_bytes_ = limits_.bytes;
  for (const ColumnBuilder& column : columns_) {
    row_bytes_ += column.vector().slot_bytes() + 1;
    // Values that wait for a target take several times the room, so that first batch stays small.
    if (!column.has_target()) max_bytes_ = std::min(max_bytes_, size_t{512} << 10);
  }
}

}  // namespace penstock
