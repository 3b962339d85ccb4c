#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/text/row_stream.h"
#include "format/text/type_guess.h"

namespace penstock {

struct SampleRow {
  std::vector<std::optional<std::string>> fields;
  bool sound;
  size_t quoted;  // Of its fields.
  TextPlace start;

  // Without blanks around it; empty for NULL, and past the row's end.
  std::string_view word(size_t column) const;
  std::vector<std::string_view> words() const;
  size_t filled() const;
};

// The first rows that are not blank, read with one dialect.
struct Sample {
  // `known_columns` is 0 if it is not known.
  Sample(Rereadable& text, TextPlace start, TextDialect read_as, size_t known_columns, size_t most_rows);

  // The types of the rows in that range that have `width` fields.
  std::vector<GuessedColumn> Guess(size_t first, size_t last, size_t width) const;

  TextDialect dialect;
  std::vector<SampleRow> rows;
  TextPlace end;
  bool whole = false;   // The file has no more.
  size_t columns = 0;   // What most rows have.
  size_t agreeing = 0;  // The rows that have so many.
};

enum class Look : uint8_t { kData, kWords, kHeader, kEither };

// A header has words above a column of numbers or dates. Without such columns, any row of words may be one.
Look LookOf(const Sample& sample, size_t row);

}  // namespace penstock
