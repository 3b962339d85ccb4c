#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/buffer.h"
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

// Appends what a Snappy block holds. Throws if it is damaged.
void ExpandAvroSnappy(std::string_view block, Buffer& out);

// For one thread at a time.
class AvroCodec {
 public:
  explicit AvroCodec(Compression compression);

  // Appends one block's data.
  void Compress(std::string_view bytes, Buffer& out);

  // For deflate, zstd and bzip2. Takes from the start of `in`, and appends at most `room` bytes. Returns whether the
  // stream has ended; the next call then begins another. Throws if it is damaged, or needs more than `in` has.
  bool Expand(std::string_view& in, size_t room, Buffer& out);

 private:
  Compression compression_;
  std::shared_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::util::Decompressor> stream_;
};

}  // namespace penstock
