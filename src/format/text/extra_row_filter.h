#pragma once

#include <optional>

#include "format/text/text_file.h"

namespace penstock {

// Deals with the totals and the rows of only delimiters in one block, as the dialect's `extra_rows` says.
class ExtraRowFilter {
 public:
  explicit ExtraRowFilter(const TextFile& file) : file_(&file) {}

  // Takes out of the rows that have just been read those that are to be skipped.
  void Filter(RowStream& rows);
  // Throws if the rows so far end in a way that the user must settle.
  void EndFile() const;

 private:
  bool IsEmpty(RowStream& rows, size_t row) const;
  bool IsTotal(RowStream& rows, size_t row) const;
  void Watch(RowStream& rows);

  const TextFile* file_;
  bool had_data_ = false;
  bool warned_ = false;
  std::optional<int64_t> total_line_;  // Set while the last row with anything in it looks like a total.
  int64_t empty_rows_ = 0;             // After that row.
};

}  // namespace penstock
