#include "format/bcp/record_stream.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr uint64_t kChunkedPrefix = ~uint64_t{1};

}  // namespace

std::string RecordPlace::ToString() const {
  return Formatted("row {} (at offset {})", FormatCount(row), FormatCount(offset));
}

RecordStream::RecordStream(std::unique_ptr<ByteStream> in, const Range& range, const BcpRecord& record)
    : in_(std::move(in)), range_(range), record_(&record), offset_(range.start.offset), row_(range.start.row) {
  data_.Room(0);
  for (const BcpField& field : record.fields) {
    const size_t native = field.native_bytes();
    rules_.push_back({.prefix_bytes = field.prefix_bytes,
                      .null_prefix = field.prefix_bytes == 0 ? 0 : ~uint64_t{0} >> (64 - 8 * field.prefix_bytes),
                      .bytes = native > 0 ? native : (field.has_fixed_width() ? field.length : kAnySize),
                      .terminator = field.terminator,
                      .unit_bytes = field.form == FieldForm::kWide ? 2U : 1U});
  }
}

Error RecordStream::Malformed(const Rule& rule, size_t at, std::string_view what) const {
  const size_t field = &rule - rules_.data();
  const std::string name = std::ranges::contains(record_->sources, field) ? "column " + record_->fields[field].name
                                                                          : Formatted("field {}", field + 1);
  return Error(ErrorKind::kData,
               Formatted("{} {}, at offset {}", name, what, FormatCount(offset_ + static_cast<int64_t>(at))))
      .WithContext(PlaceOf(starts_.size() - 1).ToString())
      .WithHint(kOtherLayoutHint);
}

bool RecordStream::Lacks(const Rule& rule, size_t at, uint64_t bytes) {
  if (bytes <= end_ - at) [[likely]]
    return false;
  lacking_ = &rule;
  lacking_at_ = at;
  lacking_bytes_ = bytes;
  return true;
}

// Half of a UTF-16 character may look like the terminator.
size_t RecordStream::FindTerminator(const Rule& rule, size_t at) const {
  const std::string_view rest(data_.data() + at, end_ - at);
  size_t found = rest.find(rule.terminator);
  while (rule.unit_bytes == 2 && found != std::string_view::npos && found % 2 != 0)
    found = rest.find(rule.terminator, found + 1);
  return std::min(found, rest.size());
}

// Each has four bytes of length, and the last is empty.
bool RecordStream::JoinChunks(const Rule& rule, size_t& at, Cell& cell) {
  const size_t start = data_.size();
  for (uint32_t bytes = 1; bytes > 0; at += bytes) {
    if (Lacks(rule, at, sizeof bytes)) return false;
    bytes = Load<uint32_t>(data_.data() + at);
    if (Lacks(rule, at += sizeof bytes, bytes)) return false;
    char* const to = data_.Extend(bytes);
    std::memcpy(to, data_.data() + at, bytes);
  }
  cell = {static_cast<uint32_t>(start), static_cast<uint32_t>(data_.size() - start)};
  return true;
}

bool RecordStream::CutRow(Cell* cells) {
  size_t at = at_;
  for (const Rule& rule : rules_) {
    Cell& cell = *cells++;
    uint64_t bytes = rule.bytes;
    bool null = false;
    if (rule.prefix_bytes > 0) {
      if (Lacks(rule, at, rule.prefix_bytes)) return false;
      bytes = Load<uint64_t>(data_.data() + at) & rule.null_prefix;
      null = bytes == rule.null_prefix;
      if (bytes != rule.bytes && rule.bytes != kAnySize && !null) [[unlikely]]
        throw Malformed(rule, at, Formatted("has the length {} where {} is due", bytes, rule.bytes));
      at += rule.prefix_bytes;
      if (null) bytes = 0;
    } else {
      if (bytes == kAnySize) bytes = FindTerminator(rule, at);
      null = bytes == 0;
    }
    if (bytes == kChunkedPrefix) [[unlikely]] {
      if (!JoinChunks(rule, at, cell)) return false;
    } else {
      if (Lacks(rule, at, bytes)) return false;
      cell = {static_cast<uint32_t>(at), null ? Cell::kNull : static_cast<uint32_t>(bytes)};
      at += bytes;
    }
    if (rule.terminator.empty()) continue;
    if (Lacks(rule, at, rule.terminator.size())) return false;
    const std::string_view end(data_.data() + at, rule.terminator.size());
    if ((rule.prefix_bytes > 0 || rule.bytes != kAnySize) && end != rule.terminator)
      throw Malformed(rule, at, Formatted("ends in {} where {} is due", Excerpt(end), Excerpt(rule.terminator)));
    at += end.size();
  }
  at_ = at;
  return true;
}

bool RecordStream::Refill() {
  constexpr size_t kReadBytes = size_t{128} << 10;
  const size_t kept = end_ - at_;
  if (ended_ && kept == 0) return false;
  // A length that is garbage must not have the rest of the file read first.
  const auto left = static_cast<uint64_t>(range_.file_bytes - offset_) - lacking_at_;
  if (kept > 0 && (ended_ || lacking_bytes_ > left)) {
    const bool sought = lacking_->prefix_bytes == 0 && lacking_->bytes == kAnySize;
    const std::string what = sought ? Formatted("has no terminator {}", Excerpt(lacking_->terminator))
                                    : Formatted("needs {} more bytes", lacking_bytes_);
    throw Malformed(*lacking_, lacking_at_, what + " before the file ends")
        .WithHint(Formatted("it may have been cut short; or {}", kOtherLayoutHint));
  }
  if (kept >= kLongestBcpRow || lacking_bytes_ > kLongestBcpRow)
    throw Malformed(*lacking_, lacking_at_, "makes the row longer than 1 GiB");
  std::memmove(data_.data(), data_.data() + at_, kept);
  data_.Resize(kept);
  offset_ += static_cast<int64_t>(std::exchange(at_, 0));
  starts_ = {0};
  // A long row doubles the buffer, so that it is not cut over and over.
  const size_t wanted = std::min(kept + std::max(kReadBytes, kept), kLongestBcpRow);
  while (!ended_ && data_.size() < wanted) {
    const size_t room = wanted + 16 - data_.size();
    const size_t got = in_->Read({data_.Room(room), room});
    data_.Resize(data_.size() + got);
    ended_ = got == 0;
  }
  end_ = data_.size();
  return true;
}

size_t RecordStream::Read(size_t most) {
  row_ += std::ssize(starts_) - 1;
  starts_ = {static_cast<uint32_t>(at_)};
  data_.Resize(end_);
  cells_.Clear();
  while (starts_.size() <= most && offset_ + static_cast<int64_t>(at_) < range_.stop) {
    if (CutRow(cells_.Extend<Cell>(rules_.size()))) {
      starts_.push_back(static_cast<uint32_t>(at_));
      continue;
    }
    if (starts_.size() > 1 || !Refill()) break;
    cells_.Clear();
  }
  return starts_.size() - 1;
}

}  // namespace penstock
