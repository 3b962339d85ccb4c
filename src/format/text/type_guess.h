#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/schema.h"
#include "format/text/spellings.h"

namespace penstock {

struct GuessedColumn {
  Column column;  // With no name. It is hinted, firm if it is text, and unknown if there were no values.
  FieldStyle style;
  bool respelled = false;  // Its numbers or dates are not written as penstock writes them.
};

// For each column of a sample, the most useful type that changes none of its values, which leave out the NULLs.
// The columns of one file are taken to have one decimal mark and one order of dates.
std::vector<GuessedColumn> GuessTypes(const std::vector<std::vector<std::string>>& columns, const TextDialect& dialect);

}  // namespace penstock
