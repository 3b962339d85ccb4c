#include "format/avro/scanner.h"

#include <utility>

#include "core/formatted.h"
#include "core/text.h"
#include "format/avro/wire.h"

namespace penstock {
namespace {

[[noreturn, gnu::cold]] void ThrowBadRow(const char* what, int64_t value) {
  throw Error(ErrorKind::kData, Formatted("it is damaged: {} is {}", what, value));
}

[[noreturn, gnu::cold]] void ThrowPastLimit(const char* what, int64_t limit, const char* unit) {
  throw Error(ErrorKind::kData, Formatted("{} more than {} {}", what, FormatCount(limit), unit))
      .WithHint("that is penstock's limit, and the file may be damaged");
}

}  // namespace

// A number that runs past the end was read from the padding, and counts as 0.
[[gnu::always_inline]] inline int64_t AvroScanner::Checked(int64_t (*take)(const char*&), const char*& at) const {
  const char* const start = at;
  const int64_t value = take(at);
  if (at > end_) [[unlikely]]
    return 0;
  if (IsOverlong(start, at)) ThrowBadRow("a number has more than 64 bits, and its last byte", at[-1] & 0xFF);
  return value;
}

inline const char* AvroScanner::SkipBytes(const char* at, int64_t bytes) const {
  if (bytes < 0) ThrowBadRow("a length", bytes);
  if (bytes > end_ - at) [[unlikely]]
    return end_ + 1;
  return at + bytes;
}

[[gnu::always_inline]] inline const char* AvroScanner::Skip(const AvroNode* node, const char* at, int depth) {
  if (node->kind == AvroKind::kUnion) {
    const int64_t tag = Checked(TakeSmallLong, at);
    if (at > end_) return at;
    if (static_cast<size_t>(tag) >= node->children.size()) ThrowBadRow("the branch of a union", tag);
    node = node->children[tag];
  }
  switch (node->kind) {
    case AvroKind::kNull:
      return at;
    case AvroKind::kBoolean:
      if (static_cast<uint8_t>(*at) > 1 && at < end_) ThrowBadRow("a boolean", *at & 0xFF);
      return at + 1;
    case AvroKind::kInt:
      if (const int64_t value = Checked(TakeLong, at); !std::in_range<int32_t>(value)) ThrowBadRow("an int", value);
      return at;
    case AvroKind::kLong:
      Checked(TakeLong, at);
      return at;
    case AvroKind::kFloat:
      return at + sizeof(float);
    case AvroKind::kDouble:
      return at + sizeof(double);
    case AvroKind::kBytes:
    case AvroKind::kString: {
      const int64_t bytes = Checked(TakeSmallLong, at);
      return SkipBytes(at, bytes);
    }
    case AvroKind::kFixed:
      return SkipBytes(at, node->size);
    case AvroKind::kEnum: {
      const int64_t symbol = Checked(TakeSmallLong, at);
      if (static_cast<size_t>(symbol) >= node->symbols.size() && at <= end_) ThrowBadRow("an enum's number", symbol);
      return at;
    }
    case AvroKind::kRecord:
      return SkipRecord(*node, at, depth + 1);
    case AvroKind::kArray:
      return SkipArray(*node->children.front(), at, depth + 1);
    case AvroKind::kUnion:
      break;
  }
  std::unreachable();
}

const char* AvroScanner::SkipRecord(const AvroNode& record, const char* at, int depth) {
  // Only a record can be recursive.
  constexpr int kMaxDepth = 1000;
  if (depth > kMaxDepth) ThrowPastLimit("a value nests", kMaxDepth, "deep");
  if (record.empty) return at;
  for (const AvroNode* field : record.children) {
    at = Skip(field, at, depth);
    if (at > end_) break;
  }
  return at;
}

// The items come in runs, the last of them empty. A negative count is followed by the run's size.
const char* AvroScanner::SkipArray(const AvroNode& item, const char* at, int depth) {
  for (int64_t head = 0; (head = Checked(TakeSmallLong, at)) != 0;) {
    const int64_t bytes = head < 0 ? Checked(TakeSmallLong, at) : 0;
    if (at > end_) return at;
    const uint64_t count = head < 0 ? 0 - static_cast<uint64_t>(head) : head;
    if (item.empty) CountEmpty(count, item);
    if (count > kMaxAvroRowValues || (row_values_ += static_cast<int64_t>(count) * item.width) > kMaxAvroRowValues) {
      ThrowPastLimit("a row claims", kMaxAvroRowValues, "values");
    }
    const char* const start = at;
    for (uint64_t left = item.empty ? 0 : count; left > 0; --left) {
      at = Skip(&item, at, depth);
      if (at > end_) return at;
    }
    if (head < 0 && bytes != at - start) ThrowBadRow("the size of an array's items", bytes);
  }
  return at;
}

// Nothing else stops a few bytes from standing for endless values.
void AvroScanner::CountEmpty(uint64_t count, const AvroNode& node) {
  constexpr int64_t kMaxEmptyValues = 10'000'000;
  if (count > kMaxEmptyValues || (empty_values_ += static_cast<int64_t>(count) * node.width) > kMaxEmptyValues) {
    ThrowPastLimit("a block claims", kMaxEmptyValues, "values that take no bytes");
  }
}

void AvroScanner::StartBlock(int64_t rows) {
  empty_values_ = 0;
  if (record_->empty) CountEmpty(rows, *record_);
}

AvroScanner::Rows AvroScanner::Scan(std::string_view bytes, size_t max_rows, size_t max_decoded_bytes) {
  constexpr size_t kValueBytes = 4;
  // With a power of two, the fields of a row would compete for one set of the processor's cache.
  stride_ = max_rows | 16;
  starts_.resize(std::max(starts_.size(), stride_ * record_->children.size()));
  end_ = bytes.data() + bytes.size();
  Rows rows;
  const char* at = bytes.data();
  for (size_t values = 0; rows.count < max_rows && rows.decoded_bytes <= max_decoded_bytes;) {
    const int64_t empty_before = empty_values_;
    row_values_ = 0;
    uint32_t* start = starts_.data() + rows.count;
    for (size_t field = 0, stride = stride_; const AvroNode* node : record_->children) {
      start[field++ * stride] = static_cast<uint32_t>(at - bytes.data());
      at = Skip(node, at, 0);
      if (at > end_) [[unlikely]] {
        empty_values_ = empty_before;
        return rows;
      }
    }
    values += row_values_ + record_->width - record_->children.size();
    ++rows.count;
    rows.encoded_bytes = at - bytes.data();
    rows.decoded_bytes = rows.encoded_bytes + values * kValueBytes;
  }
  return rows;
}

}  // namespace penstock
