#include "format/jsonl/json_rows.h"

#include "core/formatted.h"
#include "core/json_text.h"
#include "core/text.h"
#include "format/common/encoding.h"
#include "format/text/scan.h"

namespace penstock {
namespace {

constexpr size_t kOpen = std::string_view::npos;

// The size of the value that starts the text, or kOpen if it may go on.
size_t SizeOfValue(std::string_view text) {
  if (!std::string_view("{[\"").contains(text.front())) return text.find_first_of(",]{\r\n", 1);
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
      if (at >= text.size()) break;
    }
    depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
    if (depth == 0) return at + 1;
  }
  return kOpen;
}

// As opposed to a line that was cut short, after which the next row begins.
bool BreaksAsIfIndented(std::string_view object) {
  const size_t end = object.find('\n');
  const std::string_view first = Trim(object.substr(0, end));
  const std::string_view next = object.substr(end + 1);
  if (first.ends_with('[')) return next.starts_with(' ') || next.starts_with('\t');
  return (first.ends_with('{') || first.ends_with(',')) && Trim(next).starts_with('"');
}

}  // namespace

JsonFraming GuessFraming(std::string_view head) {
  constexpr int kRowsLookedAt = 16;
  head = Trim(head);
  if (head.starts_with('[')) {
    const std::string_view inside = Trim(head.substr(1));
    return inside.starts_with('{') || inside.starts_with(']') || inside.empty() ? JsonFraming::kBrackets
                                                                                : JsonFraming::kLines;
  }
  for (int row = 0; row < kRowsLookedAt && head.starts_with('{'); ++row) {
    const std::string_view object = head.substr(0, SizeOfValue(head));
    if (object.contains('\n')) return BreaksAsIfIndented(object) ? JsonFraming::kBrackets : JsonFraming::kLines;
    head.remove_prefix(object.size());
    if (Trim(head.substr(0, head.find('\n'))).starts_with('{')) return JsonFraming::kBrackets;
    head = Trim(head);
  }
  return JsonFraming::kLines;
}

JsonRows::JsonRows(std::unique_ptr<ByteStream> in, JsonFraming framing, int64_t start, int64_t end)
    : in_(std::move(in)), framing_(framing), start_(start), end_(end) {
  text_.Room(0);
}

bool JsonRows::Refill() {
  constexpr size_t kReadBytes = size_t{128} << 10;
  constexpr size_t kLeastRead = 16;
  if (drained_) return false;
  const size_t kept = text_.size() - at_;
  if (kept >= kMaxJsonBytes - kLeastRead) {
    throw Error(ErrorKind::kData, Formatted("the row at offset {} is longer than 1 GiB",
                                            FormatCount(start_ + static_cast<int64_t>(at_))));
  }
  LinesBefore(at_);
  counted_ = 0;
  start_ += static_cast<int64_t>(at_);
  std::memmove(text_.data(), text_.data() + std::exchange(at_, 0), kept);
  text_.Resize(kept);
  // A long row doubles the text, so that it is not searched over and over.
  const size_t wanted = std::min(kept + std::max(kReadBytes, kept), kMaxJsonBytes);
  while (!drained_ && text_.size() + kLeastRead <= wanted) {
    const size_t room = wanted - text_.size();
    const size_t got = in_->Read({text_.Room(room), room});
    text_.Resize(text_.size() + got);
    drained_ = got == 0;
  }
  return true;
}

int64_t JsonRows::LinesBefore(size_t position) {
  lines_ += static_cast<int64_t>(CountByte({text_.data() + counted_, position - counted_}, '\n'));
  counted_ = position;
  return lines_;
}

void JsonRows::SkipLine() {
  do {
    const size_t end = rest().find('\n');
    at_ = end == kOpen ? text_.size() : at_ + end + 1;
    if (end != kOpen) return;
  } while (!past_end() && Refill());
}

bool JsonRows::Next() { return framing_ == JsonFraming::kLines ? NextLine() : NextValue(); }

bool JsonRows::NextLine() {
  while (!past_end()) {
    const size_t end = rest().find('\n');
    if (end == kOpen && Refill()) continue;
    if (rest().empty()) break;
    row_ = rest().substr(0, end);
    at_ = std::min(at_ + row_.size() + 1, text_.size());
    if (row_.starts_with('{') && row_.ends_with('}')) return true;
    // Files that were joined keep their marks.
    if (row_.starts_with(kByteOrderMark)) row_.remove_prefix(kByteOrderMark.size());
    row_ = Trim(row_);
    if (!row_.empty()) return true;
  }
  return false;
}

bool JsonRows::NextValue() {
  while (!rest().empty() || Refill()) {
    if (rest().empty()) continue;
    const char c = rest().front();
    const bool bracket = c == (in_array_ ? ']' : '[');
    if (bracket || (c == ',' && in_array_) || c == ' ' || c == '\n' || c == '\r' || c == '\t') {
      in_array_ ^= bracket;
      ++at_;
      continue;
    }
    const size_t size = SizeOfValue(rest());
    if (size == kOpen && Refill()) continue;
    if (size == kOpen) {
      throw Error(ErrorKind::kData, Formatted("the file ends inside the value on line {}, {}",
                                              FormatCount(LinesBefore(at_) + 1), Excerpt(rest())))
          .WithHint("was it cut short, or is a quote or a bracket left open?");
    }
    row_ = rest().substr(0, size);
    at_ += size;
    return true;
  }
  if (in_array_) throw Error(ErrorKind::kData, "the file ends before its array does").WithHint("was it cut short?");
  return false;
}

}  // namespace penstock
