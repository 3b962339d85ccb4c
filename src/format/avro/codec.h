#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/buffer.h"
#include "format/avro/file_cursor.h"
#include "format/common/compression.h"

namespace arrow::util {
class Codec;
class Decompressor;
}  // namespace arrow::util

// The compression of Avro's blocks. Its deflate has no header, and its Snappy is one raw block and a checksum.
namespace penstock {

// For --compression. Throws a usage error if Avro has none of that name.
Compression AvroCompressionNamed(std::string_view option);
// As a file's header spells it. The second throws if penstock lacks it.
std::string_view AvroCodecName(Compression compression);
Compression AvroCodecNamed(std::string_view name);

// For one thread at a time.
class AvroCodec {
 public:
  explicit AvroCodec(Compression compression);

  // Appends one block's data.
  void Compress(std::string_view bytes, Buffer& out);

  // Appends the next part of the block that goes on from the cursor to `end`, and returns whether that was the last.
  // Snappy may refer to anything in `out`, which must hold no other block. Throws if it is damaged.
  bool Expand(AvroFileCursor& in, int64_t end, Buffer& out);

 private:
  bool ExpandSnappy(AvroFileCursor& in, int64_t end, Buffer& out);

  Compression compression_;
  std::shared_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::util::Decompressor> stream_;
  std::optional<uint64_t> snappy_left_;  // The bytes still to come of a block that has begun.
  uint32_t checksum_ = 0;
};

}  // namespace penstock
