#pragma once

#include <string_view>

#include "core/batch.h"
#include "tsql/types.h"

namespace penstock {

// Appends the cell for a value that is not NULL to a vector of bytes. If the column would refuse or change the value,
// it appends nothing, and returns why in words that the column's type can follow.
using CellEncoder = std::string_view (*)(const Vector& values, size_t row, const TsqlType& column, Vector& cells);

// For a column of any type but text and bytes. Null if it takes no values of that type.
CellEncoder FindCellEncoder(const TsqlType& column, const Type& type);

}  // namespace penstock
