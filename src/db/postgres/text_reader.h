#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/type.h"
#include "core/value.h"

namespace penstock {

// Reads PostgreSQL's text output into values. For one thread at a time.
class PgTextReader {
 public:
  // `type` is the one that the column maps to. The result lasts until the next call, and as long as `text`.
  // An array that does not start at index 1 comes back as text, since no list keeps that.
  Value Read(std::string_view text, const Type& type);

 private:
  Value ReadScalar(std::string_view text, TypeId type);
  Value ReadArray(std::string_view& rest, TypeId leaf, int depth);
  Value ReadElement(std::string_view& rest, TypeId leaf);

  std::deque<std::string> strings_;
  std::deque<std::vector<Value>> lists_;  // Kept from value to value, for their capacity.
  size_t lists_used_ = 0;
};

}  // namespace penstock
