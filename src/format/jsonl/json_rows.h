#pragma once

#include <memory>
#include <string_view>

#include "core/buffer.h"
#include "format/common/byte_stream.h"

namespace penstock {

enum class JsonFraming : uint8_t {
  kLines,     // A row is a line, so reading can start anywhere, and a bad row ends with its line.
  kBrackets,  // Rows are found by their brackets, and may lie in one array.
};

JsonFraming GuessFraming(std::string_view head);

// The texts of the rows in a stream of UTF-8. They need not be JSON.
class JsonRows {
 public:
  // The stream begins at offset `start`. Rows that begin at `end` or later are left.
  JsonRows(std::unique_ptr<ByteStream> in, JsonFraming framing, int64_t start, int64_t end);

  // Passes over the first line, or what the stream has of it.
  void SkipLine();
  // Returns false at the end. Throws if a row is too long, or brackets are still open there.
  bool Next();

  // Of the last row. Its text is not empty, has a Buffer's padding after it, and lasts until the next call.
  std::string_view text() const { return row_; }
  int64_t offset() const { return start_ + (row_.data() - text_.data()); }
  // The line breaks between the start of the stream and the row.
  int64_t LinesBefore() { return LinesBefore(row_.data() - text_.data()); }

 private:
  std::string_view rest() const { return text_.view().substr(at_); }
  bool past_end() const { return start_ + static_cast<int64_t>(at_) >= end_; }
  bool NextLine();
  bool NextValue();
  // Returns false if there is no more.
  bool Refill();
  int64_t LinesBefore(size_t position);

  std::unique_ptr<ByteStream> in_;
  JsonFraming framing_;
  int64_t start_;  // Of the buffer.
  int64_t end_;
  Buffer text_;
  size_t at_ = 0;
  bool drained_ = false;
  bool in_array_ = false;
  std::string_view row_;
  size_t counted_ = 0;  // Lines have been counted up to here.
  int64_t lines_ = 0;
};

}  // namespace penstock
