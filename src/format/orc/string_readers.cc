#include <algorithm>

#include "format/orc/column_reader.h"

namespace penstock::orc {
namespace {

class DirectStringReader final : public ColumnReader {
 public:
  DirectStringReader(Stripe& stripe, size_t column)
      : ColumnReader(stripe, column),
        data_(&stripe.Open(column, StreamKind::kData)),
        lengths_(&stripe.OpenIntegers(column, StreamKind::kLength, Sign::kUnsigned)) {}

 private:
  Survey ScanPresent(size_t count, const Type& /*type*/, size_t /*max_bytes*/) override {
    return {.bytes = SumLengths(lengths_->Peek(count), count)};
  }

  void ReadPresent(Vector& out, Rows rows) override {
    Buffer& bytes = out.bytes();
    data_->CopyTo(bytes, WriteEnds(lengths_->Take(rows.count), rows.count, bytes.size(), rows.as<uint32_t>()));
    rows.SpreadEnds();
  }

  StreamReader* data_;
  IntegerReader* lengths_;
};

class DictionaryStringReader final : public ColumnReader {
 public:
  DictionaryStringReader(Stripe& stripe, size_t column)
      : ColumnReader(stripe, column),
        indices_(&stripe.OpenIntegers(column, StreamKind::kData, Sign::kUnsigned)),
        words_(stripe.Open(column, StreamKind::kDictionary).TakeAll(kMaxValueBytes)) {
    // The words differ, so only one can be empty.
    const uint64_t size = stripe.dictionary_size(column);
    if (size > words_.size() + 1) ThrowMisfit();
    IntegerReader& lengths = stripe.OpenIntegers(column, StreamKind::kLength, Sign::kUnsigned);
    for (size_t done = 0; done < size; done += kMaxRun) {
      const size_t count = std::min(kMaxRun, size - done);
      const int64_t* next = lengths.Take(count);
      if (SumLengths(next, count) > words_.size() - starts_.back()) ThrowMisfit();
      starts_.resize(done + count + 1);
      WriteEnds(next, count, starts_[done], &starts_[done + 1]);
    }
    if (starts_.back() != words_.size()) ThrowMisfit();
  }

 private:
  [[noreturn]] static void ThrowMisfit() { ThrowDamaged("a dictionary does not match its lengths"); }

  size_t BytesOf(const int64_t* indices, size_t count) const {
    size_t bytes = 0;
    for (size_t i = 0, size = starts_.size() - 1; i < count; ++i) {
      const auto index = static_cast<uint64_t>(indices[i]);
      if (index >= size) ThrowDamaged("a value lies outside its dictionary");
      bytes += starts_[index + 1] - starts_[index];
    }
    return bytes;
  }

  Survey ScanPresent(size_t count, const Type& /*type*/, size_t /*max_bytes*/) override {
    surveyed_bytes_ = BytesOf(indices_->Peek(count), count);
    return {.bytes = surveyed_bytes_};
  }

  void ReadPresent(Vector& out, Rows rows) override {
    const int64_t* indices = indices_->Take(rows.count);
    char* to = out.bytes().Room(surveyed_bytes_);
    const char* const origin = out.bytes().data();
    const char* const words = words_.data();
    const uint32_t* const starts = starts_.data();
    auto* const ends = rows.as<uint32_t>();
    for (size_t i = 0; i < rows.count; ++i) {
      const uint32_t start = starts[indices[i]];
      const uint32_t size = starts[indices[i] + 1] - start;
      CopyPadded(to, words + start, size);
      to += size;
      ends[i] = to - origin;
    }
    out.bytes().EndAt(to);
    rows.SpreadEnds();
  }

  IntegerReader* indices_;
  Buffer words_;
  std::vector<uint32_t> starts_{0};
  size_t surveyed_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ColumnReader> MakeStringReader(Stripe& stripe, size_t column) {
  if (stripe.HasDictionary(column)) return std::make_unique<DictionaryStringReader>(stripe, column);
  return std::make_unique<DirectStringReader>(stripe, column);
}

}  // namespace penstock::orc
