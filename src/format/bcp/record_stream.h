#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/error.h"
#include "format/bcp/record.h"
#include "format/common/byte_stream.h"
#include "format/text/field_decoder.h"

namespace penstock {

inline constexpr const char* kOtherLayoutHint =
    "was it written with other columns, another NOT NULL, or the other of -n and -N? `penstock schema --as bcp-native` "
    "shows a script's layout";

// Where a row starts.
struct RecordPlace {
  int64_t offset = 0;
  int64_t row = 1;

  std::string ToString() const;
};

// Cuts bytes into the fields of rows, some rows at a time. What it gives lasts until its next Read().
class RecordStream {
 public:
  struct Range {
    RecordPlace start;               // Of the stream.
    int64_t stop = INT64_MAX;        // It gives the rows that start before this offset.
    int64_t file_bytes = INT64_MAX;  // If that is known.
  };

  // The record must outlive it.
  RecordStream(std::unique_ptr<ByteStream> in, const Range& range, const BcpRecord& record);

  // Reads from one to `most` rows, or none at the end. Throws at one that is cut short or is not laid out so.
  size_t Read(size_t most);

  CellColumn Cells(size_t field, size_t first, size_t count) const {
    return {data_.data(), cells_.as<Cell>().data() + first * rules_.size() + field, rules_.size(), count};
  }
  std::string_view RowBytes(size_t row) const { return {data_.data() + starts_[row], data_.data() + starts_[row + 1]}; }
  // After the last row that was read, that of the next.
  RecordPlace PlaceOf(size_t row) const { return {offset_ + starts_[row], row_ + static_cast<int64_t>(row)}; }

 private:
  // A field, as the inner loop wants it.
  struct Rule {
    size_t prefix_bytes;
    uint64_t null_prefix;
    size_t bytes;  // Of every value, or kAnySize.
    std::string_view terminator;
    size_t unit_bytes;
  };
  static constexpr size_t kAnySize = SIZE_MAX;

  // Each returns false if it needs bytes that are not yet there.
  bool CutRow(Cell* cells);
  bool JoinChunks(const Rule& rule, size_t& at, Cell& cell);
  // Whether so many are not, from `at` on.
  bool Lacks(const Rule& rule, size_t at, uint64_t bytes);

  size_t FindTerminator(const Rule& rule, size_t at) const;
  // Returns false at the end.
  bool Refill();
  Error Malformed(const Rule& rule, size_t at, std::string_view what) const;

  std::unique_ptr<ByteStream> in_;
  Range range_;
  const BcpRecord* record_;
  std::vector<Rule> rules_;
  Buffer data_;  // What has been read, up to `end_`; then values that came in chunks.
  size_t at_ = 0;
  size_t end_ = 0;
  bool ended_ = false;
  int64_t offset_;  // Of `data_`.
  int64_t row_;     // The first of those in `cells_`.
  Buffer cells_;
  std::vector<uint32_t> starts_ = {0};
  // The field that CutRow() last stopped in: where, and how many bytes it needs from there at least.
  const Rule* lacking_ = nullptr;
  size_t lacking_at_ = 0;
  uint64_t lacking_bytes_ = 0;
};

}  // namespace penstock
