#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/error.h"
#include "format/common/byte_stream.h"
#include "format/text/row_splitter.h"

namespace penstock {

inline constexpr size_t kMaxRowBytes = size_t{1} << 30;

// Where a row starts.
struct TextPlace {
  int64_t offset = 0;
  int64_t line = 1;
};

// The rows of a stream of UTF-8, some at a time. What it gives lasts until its next reading call.
class RowStream {
 public:
  // Told of a row that has a flaw or the wrong number of fields.
  using OnBadRow = std::function<void(int64_t line, Error error, std::string_view row)>;

  // `start` is where the stream begins. The dialect must outlive it.
  RowStream(std::unique_ptr<ByteStream> in, TextPlace start, const TextDialect& dialect, size_t columns);

  // Reads from one to `most` rows, or none at the end. Blank lines are passed over.
  size_t Read(size_t most, const OnBadRow& on_bad_row);
  // Reads one row, whatever it is like; or gives null at the end.
  const RowSplitter::Row* ReadAny();
  // Goes to a row that starts at or soon after that offset, or to the end.
  void SkipTo(int64_t offset);

  const char* text() const { return text_.data(); }
  std::string_view TextOf(Cell cell) const { return {text_.data() + cell.start, cell.is_null() ? 0 : cell.size}; }
  SplitRows& rows() { return rows_; }
  std::span<Cell> CellsOf(size_t row) { return rows_.cells.as<Cell>().subspan(row * columns_, columns_); }
  // Where those rows start that a lenient dialect has given more fields or fewer.
  const std::vector<uint32_t>& ragged() const { return ragged_; }
  Cell NewCell(std::string_view field);
  // Asks of each row that was read, in order.
  void DropIf(const std::function<bool(size_t row)>& goes);
  std::string_view RowText(size_t row) const;
  int64_t LineOf(size_t row) { return LineAt(rows_.extents[row].start); }
  // That of the next row.
  TextPlace place() { return {start_.offset + static_cast<int64_t>(in_.at), LineAt(in_.at)}; }

 private:
  // Returns false if there is no more.
  bool Refill();
  int64_t LineAt(size_t position);
  Error WhyBad() const;

  std::unique_ptr<ByteStream> stream_;
  const TextDialect* dialect_;
  size_t columns_;
  RowSplitter splitter_;
  Buffer text_;
  RowSplitter::Input in_{&text_, 0, 0, false};
  TextPlace start_;     // Of the buffer.
  size_t counted_ = 0;  // Lines have been counted up to here.
  int64_t counted_lines_ = 0;
  SplitRows rows_;
  std::vector<uint32_t> ragged_;
  RowSplitter::Row row_;
};

}  // namespace penstock
