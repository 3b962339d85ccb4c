#include "format/text/row_stream.h"

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

RowStream::RowStream(std::unique_ptr<ByteStream> in, TextPlace start, const TextDialect& dialect, size_t columns)
    : stream_(std::move(in)), dialect_(&dialect), columns_(columns), splitter_(dialect, columns), start_(start) {
  text_.Room(0);
}

bool RowStream::Refill() {
  constexpr size_t kReadBytes = size_t{128} << 10;
  if (in_.last) return false;
  start_ = place();
  counted_ = 0;
  counted_lines_ = 0;
  const size_t kept = in_.end - in_.at;
  if (kept >= kMaxRowBytes) {
    throw Error(ErrorKind::kData, Formatted("the row on line {} is longer than 1 GiB", FormatCount(start_.line)))
        .WithHint("is a quote left open there, or is the terminator another (--from-terminator)?");
  }
  std::memmove(text_.data(), text_.data() + in_.at, kept);
  text_.Resize(kept);
  // A long row doubles the text, so that it is not split over and over.
  const size_t wanted = std::min(kept + std::max(kReadBytes, kept), kMaxRowBytes);
  while (!in_.last && text_.size() + 16 <= wanted + 15) {
    const size_t room = wanted + 16 - text_.size();
    const size_t got = stream_->Read({text_.Room(room + 1), room});
    text_.Resize(text_.size() + got);
    in_.last = got == 0;
  }
  in_.at = 0;
  in_.end = text_.size();
  return true;
}

int64_t RowStream::LineAt(size_t position) {
  if (position < counted_) counted_lines_ = static_cast<int64_t>(counted_ = 0);
  const char line_end = dialect_->any_line_end ? '\n' : dialect_->terminator.back();
  counted_lines_ += static_cast<int64_t>(CountByte({text_.data() + counted_, position - counted_}, line_end));
  counted_ = position;
  return start_.line + counted_lines_;
}

std::string_view RowStream::RowText(size_t row) const {
  const SplitRows::Extent extent = rows_.extents[row];
  return {text_.data() + extent.start, extent.end - extent.start};
}

Error RowStream::WhyBad() const {
  if (!row_.flaw.empty()) {
    return Error(ErrorKind::kData, row_.flaw)
        .WithHint("if quotes are plain text in this file, add --from-quote none; if \\\" is one, --from-escape '\\'");
  }
  const Cell last = row_.cells.back();
  return Error(ErrorKind::kData,
               Formatted("the row has {} and not {}; its last is {}", FormatCount(std::ssize(row_.cells), "field"),
                         columns_, Excerpt(TextOf(last))))
      .WithHint("mend it, check --from-delimiter, or set such rows aside with --max-rejects");
}

size_t RowStream::Read(size_t most, const OnBadRow& on_bad_row) {
  rows_.cells.Clear();
  rows_.extents.clear();
  ragged_.clear();
  while (rows_.extents.size() < most) {
    const size_t start = in_.at;
    splitter_.SplitOrdinary(in_, most, rows_);
    if (in_.at != start) continue;
    if (!splitter_.SplitOne(in_, row_)) {
      if (!rows_.extents.empty() || !Refill()) break;
    } else if (row_.flaw.empty() && (row_.cells.size() == columns_ || dialect_->lenient)) {
      if (row_.cells.size() != columns_) ragged_.push_back(static_cast<uint32_t>(start));
      row_.cells.resize(columns_, Cell{0, Cell::kNull});
      rows_.cells.Append(row_.cells.data(), columns_ * sizeof(Cell));
      rows_.extents.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(in_.at)});
    } else if (!row_.blank) {
      on_bad_row(LineAt(start), WhyBad(), {text_.data() + start, in_.at - start});
    }
  }
  if (dialect_->quoted_null) {
    for (Cell& cell : rows_.cells.as<Cell>()) cell.size = cell.size == 0 ? Cell::kNull : cell.size;
  }
  return rows_.extents.size();
}

Cell RowStream::NewCell(std::string_view field) {
  if (field == dialect_->null) return {0, Cell::kNull};
  text_.Append(field);
  return {static_cast<uint32_t>(text_.size() - field.size()), static_cast<uint32_t>(field.size())};
}

void RowStream::DropIf(const std::function<bool(size_t)>& goes) {
  size_t kept = 0;
  for (size_t row = 0; row < rows_.extents.size(); ++row) {
    if (goes(row)) continue;
    if (kept < row) std::ranges::copy(CellsOf(row), CellsOf(kept).begin());
    rows_.extents[kept++] = rows_.extents[row];
  }
  rows_.extents.resize(kept);
}

const RowSplitter::Row* RowStream::ReadAny() {
  while (!splitter_.SplitOne(in_, row_)) {
    if (!Refill()) return nullptr;
  }
  return &row_;
}

void RowStream::SkipTo(int64_t offset) {
  while (start_.offset + static_cast<int64_t>(in_.at) < offset) {
    const size_t start = in_.at;
    if (dialect_->field_by_field()) {
      rows_.cells.Clear();
      rows_.extents.clear();
      splitter_.SplitOrdinary(in_, kMaxRowBytes, rows_);
    } else {
      splitter_.SkipOrdinary(in_);
    }
    if (in_.at == start && ReadAny() == nullptr) return;
  }
}

}  // namespace penstock
