#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/sink.h"
#include "db/load/target.h"

namespace penstock {

// Which of the source's columns go into which of a table's.
struct ColumnMatch {
  // Throws with everything that is wrong at once.
  ColumnMatch(const Schema& source, const TargetTable& table, WriteMode mode);

  // The columns that are loaded: their places in a batch, and the table's own. Generated ones are left out.
  std::vector<size_t> positions;
  std::vector<TargetColumn> targets;
  // For each column of the source.
  std::vector<std::optional<Type>> fixed_types;
};

}  // namespace penstock
