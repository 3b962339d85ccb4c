#include "format/text/extra_row_filter.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/text/extra_rows.h"

namespace penstock {

// A spreadsheet saves an empty row so, and a database a row of NULLs.
bool ExtraRowFilter::IsEmpty(RowStream& rows, size_t row) const {
  const std::span<const Cell> cells = rows.CellsOf(row);
  return cells.front().is_null() && cells.size() > 1 && file_->shape().dialect.null.empty() &&
         std::ranges::all_of(cells, &Cell::is_null);
}

bool ExtraRowFilter::IsTotal(RowStream& rows, size_t row) const {
  std::vector<std::string_view> words;
  for (const Cell cell : rows.CellsOf(row)) words.push_back(Trim(rows.TextOf(cell)));
  return !file_->shape().ends_in_data && LooksLikeTotal(words);
}

void ExtraRowFilter::Filter(RowStream& rows) {
  const ExtraRows rule = file_->shape().dialect.extra_rows;
  if (rule == ExtraRows::kAsk) Watch(rows);
  if (rule != ExtraRows::kSkip) return;
  rows.DropIf([&](size_t row) {
    if (!IsTotal(rows, row)) return IsEmpty(rows, row);
    file_->log().Warn(Formatted("{}: line {} is skipped as a total", file_->path(), FormatCount(rows.LineOf(row))));
    return true;
  });
}

void ExtraRowFilter::Watch(RowStream& rows) {
  std::optional<size_t> last_filled;
  for (size_t row = 0; row < rows.rows().extents.size(); ++row) {
    if (!IsEmpty(rows, row)) {
      last_filled = row;
      empty_rows_ = 0;
      continue;
    }
    ++empty_rows_;
    if (std::exchange(warned_, true)) continue;
    file_->log().Warn(file_->path() +
                      ": rows of only delimiters are kept, as rows of NULLs; --from-extra-rows skip leaves them out");
  }
  if (!last_filled) return;
  had_data_ = true;
  total_line_ = IsTotal(rows, *last_filled) ? std::optional(rows.LineOf(*last_filled)) : std::nullopt;
}

void ExtraRowFilter::EndFile() const {
  if (total_line_)
    throw ExtraRowError(Formatted("its last row, line {}, looks like a total", FormatCount(*total_line_)));
  if (had_data_ && empty_rows_ > 1)
    throw ExtraRowError(Formatted("it ends in {} of only delimiters", FormatCount(empty_rows_, "row")));
}

}  // namespace penstock
