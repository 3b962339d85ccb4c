#include "format/text/row_splitter.h"

#include <algorithm>

#include "core/text.h"

namespace penstock {
namespace {

// The window starts small after a row that was not ordinary, so that a file full of them is not scanned many times.
constexpr size_t kMinWindowBytes = 512;
constexpr size_t kMaxWindowBytes = size_t{256} << 10;

// The bytes that are not plain between quotes.
ByteSet InQuotes(const TextDialect& dialect) {
  const char quote = dialect.quote;
  return {quote, quote, quote, quote, quote, dialect.escape == '\0' ? quote : dialect.escape};
}

}  // namespace

RowSplitter::RowSplitter(const TextDialect& dialect, size_t columns) : dialect_(&dialect), columns_(columns) {
  if (dialect.delimiter.size() == 1 && !dialect.skip_blanks && (dialect.any_line_end || dialect.terminator == "\n"))
    rules_ = {dialect.delimiter.front(), dialect.quote, dialect.escape, dialect.any_line_end};
}

void RowSplitter::SplitOrdinary(Input& in, size_t most, SplitRows& out) {
  if (!rules_) return;
  while (true) {
    window_ = std::max(window_, kMinWindowBytes);
    const std::string_view text(in.text->data() + in.at, std::min(window_, in.end - in.at));
    auto* const ends = reinterpret_cast<uint32_t*>(ends_.Room((text.size() + 64) * sizeof(uint32_t)));
    auto* const row_ends = reinterpret_cast<uint32_t*>(row_ends_.Room((text.size() + 64) * sizeof(uint32_t)));
    const Scanned scanned = ScanRows(text, *rules_, ends, row_ends);
    const size_t wanted = std::min(scanned.rows, most - out.extents.size());
    size_t rows = 0;
    while (rows < wanted && row_ends[rows] + 1 == (rows + 1) * columns_) ++rows;
    const bool clear = rows == scanned.rows && !scanned.stopped;
    const bool could_grow = window_ < kMaxWindowBytes && text.size() == window_;
    const size_t start = in.at;
    (this->*(scanned.quotes ? &RowSplitter::MakeCells<true> : &RowSplitter::MakeCells<false>))(
        in, rows, scanned.doubled_quotes, out);
    if (!clear) window_ = in.at - start;
    if (clear && could_grow) window_ = std::min(2 * window_, kMaxWindowBytes);
    if (rows > 0 || !clear || !could_grow) return;
  }
}

template <bool kQuotes>
void RowSplitter::MakeCells(Input& in, size_t rows, bool doubled_quotes, SplitRows& out) {
  const auto* ends = reinterpret_cast<const uint32_t*>(ends_.data());
  const auto base = static_cast<uint32_t>(in.at);
  const char* const text = in.text->data();
  const std::string_view null = dialect_->null;
  const char quote = dialect_->quote;
  const size_t columns = columns_;
  const bool crlf = dialect_->any_line_end;
  Cell* const first = out.cells.Extend<Cell>(rows * columns);
  const auto cell_at = [&](uint32_t start, uint32_t end) {
    const uint32_t size = end - start;
    const bool is_null = size == null.size() && (size == 0 || std::string_view(text + start, size) == null);
    const uint32_t quoted = kQuotes && text[start] == quote ? 1 : 0;
    return Cell{start + quoted, is_null ? Cell::kNull : size - 2 * quoted};
  };
  Cell* cell = first;
  uint32_t start = base;
  for (size_t row = 0; row < rows; ++row) {
    const uint32_t row_start = start;
    for (size_t column = 1; column < columns; ++column) {
      const uint32_t end = base + *ends++;
      *cell++ = cell_at(start, end);
      start = end + 1;
    }
    const uint32_t end = base + *ends++;
    *cell++ = cell_at(start, end - (crlf && end > start && text[end - 1] == '\r' ? 1 : 0));
    start = end + 1;
    out.extents.push_back({row_start, start});
  }
  in.at = start;
  if (!doubled_quotes) return;
  for (Cell& each : std::span(first, cell)) {
    if (!each.is_null()) each = Undouble(*in.text, each);
  }
}

Cell RowSplitter::Undouble(Buffer& text, Cell cell) const {
  if (std::memchr(text.data() + cell.start, dialect_->quote, cell.size) == nullptr) return cell;
  char* const first = text.Room(cell.size);
  char* to = first;
  const char* const end = text.data() + cell.start + cell.size;
  const ByteSet doubled = InQuotes(*dialect_);
  for (const char* from = text.data() + cell.start; from < end;) {
    const size_t run = std::min<size_t>(FindAny({from, end}, doubled) + 1, end - from);
    Copy(to, from, run);
    to += run;
    from += run;
    // Of two quotes one stays, and an escape stays with what it makes plain.
    if (from < end && from[-1] != dialect_->quote) *to++ = *from;
    ++from;
  }
  text.EndAt(to);
  return {static_cast<uint32_t>(first - text.data()), static_cast<uint32_t>(to - first)};
}

void RowSplitter::SkipOrdinary(Input& in) const {
  if (rules_) in.at += ScanRows({in.text->data() + in.at, in.end - in.at}, *rules_, nullptr, nullptr).bytes;
}

size_t RowSplitter::TerminatorAt(std::string_view text, size_t at) const {
  text.remove_prefix(at);
  if (!dialect_->any_line_end) return text.starts_with(dialect_->terminator) ? dialect_->terminator.size() : 0;
  if (text.starts_with("\r\n")) return 2;
  return text.starts_with('\n') || (text.starts_with('\r') && !dialect_->field_by_field()) ? 1 : 0;
}

size_t RowSplitter::FindClosingQuote(std::string_view text, size_t at) const {
  const ByteSet bytes = InQuotes(*dialect_);
  for (; at < text.size() && (at += FindAny(text.substr(at), bytes)) < text.size(); ++at) {
    const bool quote = text[at] == dialect_->quote;
    if (quote && !text.substr(at + 1).starts_with(dialect_->quote)) return at;
    if (quote || (text[at] == dialect_->escape && text[at] != '\0')) ++at;
  }
  return text.size();
}

size_t RowSplitter::FindFieldEnd(std::string_view text, size_t at, bool ends_row) const {
  const char delimiter = dialect_->delimiter.front();
  const char escape = dialect_->escape == '\0' ? delimiter : dialect_->escape;
  const char terminator = dialect_->any_line_end ? '\n' : dialect_->terminator.front();
  const ByteSet bytes = {delimiter, escape, terminator, '\r', delimiter, delimiter};
  for (; (at += FindAny(text.substr(at), bytes)) < text.size(); ++at) {
    if (text.substr(at).starts_with(dialect_->delimiter) || (ends_row && TerminatorAt(text, at) > 0)) return at;
    if (text[at] == dialect_->escape && text[at] != '\0' && at + 1 < text.size()) ++at;
  }
  return at;
}

bool RowSplitter::SplitOne(Input& in, Row& row) const {
  row.cells.clear();
  row.flaw.clear();
  row.quoted = 0;
  if (in.at == in.end) return false;
  // So near the end, more text could make it another separator.
  const size_t margin = in.last ? 0 : std::max({dialect_->delimiter.size(), dialect_->terminator.size(), size_t{2}});
  for (size_t at = in.at;;) {
    std::string_view text(in.text->data(), in.end);
    if (dialect_->skip_blanks && !row.cells.empty()) at = std::min(text.find_first_not_of(' ', at), text.size());
    const size_t start = at;
    std::optional<Cell> quoted;
    if (dialect_->quote != '\0' && text.substr(at).starts_with(dialect_->quote)) {
      const size_t closing = FindClosingQuote(text, at + 1);
      if (closing + margin >= text.size() && !in.last) return false;
      if (closing == text.size()) {
        row.flaw = "a quote is opened and never closed: " + Excerpt(text.substr(at, 100));
      } else {
        quoted = Cell{static_cast<uint32_t>(at + 1), static_cast<uint32_t>(closing - at - 1)};
        at = closing + 1;
        ++row.quoted;
      }
    }
    const bool ends_row = !dialect_->field_by_field() || row.cells.size() + 1 >= columns_;
    const size_t end = FindFieldEnd(text, at, ends_row);
    if (end + margin > text.size()) return false;
    const std::string_view field = text.substr(start, end - start);
    if (quoted && end != at) row.flaw = "a field goes on after its closing quote: " + Excerpt(field);
    // Where the terminator starts with the delimiter, the longer one is meant.
    const size_t terminator = ends_row ? TerminatorAt(text, end) : 0;
    const bool more = terminator == 0 && end < text.size();
    row.blank = !more && row.cells.empty() && columns_ != 1 && !dialect_->lenient && Trim(field).empty();
    const uint32_t size = field == dialect_->null ? Cell::kNull : static_cast<uint32_t>(field.size());
    row.cells.push_back(quoted ? Undouble(*in.text, *quoted) : Cell{static_cast<uint32_t>(start), size});
    at = end + (more ? dialect_->delimiter.size() : terminator);
    if (more) continue;
    in.at = at;
    return true;
  }
}

}  // namespace penstock
