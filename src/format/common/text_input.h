#pragma once

#include <memory>
#include <string>

#include "format/common/compression.h"
#include "format/common/encoding.h"
#include "format/format.h"

namespace penstock {

enum class ByteOrderMark : uint8_t { kSkipped, kText };

// How a file of text becomes UTF-8, whatever its compression and encoding. Offsets are in that UTF-8. Safe to share
// between threads; each call takes the file, or another opening of it, which must outlive the result.
class TextInput {
 public:
  // A byte-order mark overrules an `encoding` of UTF-8 or UTF-16.
  TextInput(InputFile& file, const std::string& path, const std::string& encoding = std::string(kUtf8),
            ByteOrderMark mark = ByteOrderMark::kSkipped);

  // Whether the file's bytes are the text itself, so that reading can start anywhere.
  bool seeks() const { return compression_ == Compression::kNone && encoding_ == kUtf8; }
  Compression compression() const { return compression_; }
  const std::string& encoding() const { return encoding_; }
  // Past any byte-order mark.
  int64_t start() const { return start_; }

  // A file that does not seek is one block.
  size_t blocks() const { return blocks_; }
  // For a file that seeks. A block is the rows that start from about here to the next one's offset.
  int64_t OffsetOf(size_t block) const;
  // With blocks, estimated rows and `file`'s own fingerprint. `row_bytes` is 0 if there are no rows.
  FileSummary Summary(InputFile& file, const FileColumns& columns, double row_bytes) const;

  // For a look at some rows.
  std::unique_ptr<ByteStream> Peek(InputFile& file, int64_t start) const;
  // For reading through. A file that does not seek is read to its end, and expanded on another thread, which uses
  // `file` for as long as the result lives.
  std::unique_ptr<ByteStream> Open(InputFile& file, int64_t start, int64_t end = INT64_MAX) const;

 private:
  int64_t size_;
  Compression compression_;
  std::string encoding_;
  int64_t start_ = 0;
  size_t blocks_ = 1;
};

inline double UsualRatio(Compression compression) { return compression == Compression::kNone ? 1 : 4; }

// The summary of a file whose rows are not counted, cut into equal blocks. `row_bytes` is what a row takes in the file,
// and `ratio` how many times more once it is expanded.
FileSummary EstimatedSummary(InputFile& file, const FileColumns& columns, size_t blocks, double row_bytes,
                             double ratio);

}  // namespace penstock
