#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/text/row_stream.h"
#include "format/text/spellings.h"

namespace penstock {

// What the first rows of a file say of it.
struct TextShape {
  TextDialect dialect;  // With its delimiter and header settled.
  FileColumns columns{};
  std::vector<FieldStyle> styles{};
  TextPlace first_row{};
  double row_bytes = 0;  // On average; 0 if it has no rows.
  std::vector<std::string> warnings{};
};

// `open` gives the file's text from `start` on, each time anew. Columns that `schema` has get its types.
TextShape GuessShape(const std::function<std::unique_ptr<ByteStream>()>& open, TextPlace start,
                     const TextDialect& dialect, const std::optional<Schema>& schema);

}  // namespace penstock
