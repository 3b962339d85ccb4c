#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/avro/codec.h"
#include "format/avro/file_cursor.h"

namespace penstock {

// Goes through the blocks of a piece of a file, which are those that follow a marker that starts within it. A block is
// expanded a part at a time, so its size does not matter. Every call throws if the file is damaged.
class AvroBlocks {
 public:
  AvroBlocks(InputFile& file, std::string marker, Compression compression);

  void Start(int64_t start, int64_t end);

  // Goes to the next block and returns its number of rows, or nothing at the end of the piece.
  std::optional<int64_t> Next();
  // Where that block starts in the file.
  int64_t offset() const { return offset_; }

  // At least `bytes` of the block's data, or all that are left. They last until the next call, and have a Buffer's
  // padding.
  std::string_view Peek(size_t bytes);
  void Skip(size_t bytes);

 private:
  AvroFileCursor cursor_;
  std::string marker_;
  Compression compression_;
  AvroCodec codec_;
  int64_t end_ = 0;
  int64_t offset_ = 0;
  std::optional<int64_t> next_marker_;  // Where this block's data ends. Nothing once the piece has.
  bool expanded_ = true;                // All of the block has been through `data_`.
  Buffer data_;
  size_t used_ = 0;
};

}  // namespace penstock
