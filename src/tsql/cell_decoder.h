#pragma once

#include <string>

#include "core/column_builder.h"
#include "tsql/cell.h"

namespace penstock {

// Takes the cells of one field to a builder, which must outlive it.
struct CellDecoder {
  // Takes a cell that is not NULL.
  using Codec = void (*)(TdsCell cell, CellDecoder& to);

  TdsField field;
  ColumnBuilder* column;
  Vector* vector = nullptr;
  Codec codec = nullptr;
  std::string scratch{};

  // Call it before the first cell, and whenever the builder may have been given a target.
  void Retarget();

  void Append(TdsCell cell) {
    if (cell.data() != nullptr) {
      codec(cell, *this);
    } else if (vector != nullptr) {
      vector->AppendNull();
    } else {
      column->Append({});
    }
  }
};

}  // namespace penstock
