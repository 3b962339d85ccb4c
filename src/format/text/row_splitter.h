#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "format/text/dialect.h"
#include "format/text/scan.h"

namespace penstock {

// A field's text, without its quotes but with its escapes.
struct Cell {
  static constexpr uint32_t kNull = ~uint32_t{0};

  uint32_t start;
  uint32_t size;

  bool is_null() const { return size == kNull; }
};

// Rows that have been cut into fields. Positions are in the buffer that they were cut from.
struct SplitRows {
  struct Extent {
    uint32_t start;
    uint32_t end;  // Past the terminator.
  };

  Buffer cells;  // Row by row.
  std::vector<Extent> extents;
};

// The one tokenizer of delimited text. Ordinary rows take a vector loop, and any other the full rules, one at a time.
class RowSplitter {
 public:
  // What is left to be split. The buffer's bytes from `end` on are for the values that must be rewritten.
  struct Input {
    Buffer* text;
    size_t at;
    size_t end;
    bool last;  // Nothing follows `end`.
  };
  struct Row {
    std::vector<Cell> cells;
    size_t quoted = 0;  // Of its cells.
    bool blank = false;
    std::string flaw{};
  };

  // `columns` may be 0 if it is not known, for SplitOne() only. The dialect must outlive it.
  RowSplitter(const TextDialect& dialect, size_t columns);

  // Adds ordinary rows to `out`, up to `most` in all. It may stop at any row, but adds none only if the next one is
  // for SplitOne().
  void SplitOrdinary(Input& in, size_t most, SplitRows& out);
  // Passes ordinary rows, as long as they have any number of fields. Only bcp's rows cannot be passed so.
  void SkipOrdinary(Input& in) const;
  // Returns false, with nothing taken, if there is no whole row.
  bool SplitOne(Input& in, Row& row) const;

 private:
  template <bool kQuotes>
  void MakeCells(Input& in, size_t rows, bool doubled_quotes, SplitRows& out);
  Cell Undouble(Buffer& text, Cell cell) const;
  size_t TerminatorAt(std::string_view text, size_t at) const;
  size_t FindClosingQuote(std::string_view text, size_t at) const;
  size_t FindFieldEnd(std::string_view text, size_t at, bool ends_row) const;

  const TextDialect* dialect_;
  size_t columns_;
  std::optional<ScanRules> rules_;  // Nothing if the vector loop cannot take this dialect.
  size_t window_ = 0;
  Buffer ends_;
  Buffer row_ends_;
};

}  // namespace penstock
