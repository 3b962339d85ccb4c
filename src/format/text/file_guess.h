#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/text/row_stream.h"
#include "format/text/seen_places.h"
#include "format/text/spellings.h"

namespace penstock {

// What the first rows of a file say of it.
struct TextShape {
  TextDialect dialect;  // With its delimiter and header settled.
  FileColumns columns{};
  std::vector<FieldStyle> styles{};
  TextPlace first_row{};
  double row_bytes = 0;       // On average; 0 if it has no rows.
  size_t padding = 0;         // Empty fields after the columns.
  bool ends_in_data = false;  // Though its last row may look like a total.
  std::string peculiarity{};  // Something in which it differs from what its dialect would write, if there is any.
  std::vector<std::string> warnings{};

  size_t width() const { return columns.schema.columns.size() + padding; }
};

// `text` begins at `start`. Columns that `schema` has get its types.
TextShape GuessShape(Rereadable& text, TextPlace start, const TextDialect& dialect,
                     const std::optional<Schema>& schema);

}  // namespace penstock
