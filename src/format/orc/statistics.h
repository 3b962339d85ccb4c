#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/type.h"
#include "format/common/string_bounds.h"
#include "format/orc/protobuf.h"

namespace penstock::orc {

// What readers are told of a column's values, in a group of rows, a stripe or a file. They skip rows by it, so bounds
// may be wider than the values, but never narrower.
struct OrcStatistics {
  int64_t count = 0;  // Of those that are not NULL.
  bool has_null = false;
  bool has_nan = false;
  // Of integers, decimals, days and milliseconds.
  Int128 min = std::numeric_limits<Int128>::max();
  Int128 max = std::numeric_limits<Int128>::min();
  Int128 sum = 0;  // Of integers, booleans and the lengths of strings.
  double real_min = std::numeric_limits<double>::infinity();
  double real_max = -std::numeric_limits<double>::infinity();
  double real_sum = 0;
  StringBounds strings{};

  void Widen(Int128 low, Int128 high) {
    min = std::min(min, low);
    max = std::max(max, high);
  }
  void Merge(const OrcStatistics& other);
  Message Encode(const Type& type) const;
};

}  // namespace penstock::orc
