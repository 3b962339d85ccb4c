#pragma once

#include <optional>
#include <string>

#include "core/column_builder.h"

namespace penstock {

// A column that has one value in all the rows of a file: that of its partition, or NULL.
class ConstantColumn {
 public:
  // Throws if the source's type does not hold the value. `out` must outlive this.
  ConstantColumn(const std::optional<std::string>& value, ColumnBuilder& out);

  // About what each row adds to a batch beside its slot.
  size_t bytes() const { return text_.size(); }
  void Append(size_t rows);

 private:
  ColumnBuilder* out_;
  std::optional<Vector> parsed_;  // Nothing for NULL.
  std::string text_;
};

}  // namespace penstock
