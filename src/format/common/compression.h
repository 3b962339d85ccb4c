#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/buffer.h"
#include "format/common/byte_stream.h"

// The compression of whole files of text. Snappy and LZ4 are in Hadoop's framing.
namespace penstock {

enum class Compression : uint8_t { kNone, kGzip, kBzip2, kZstd, kDeflate, kSnappy, kLz4 };

// Throws a usage error if there is none of that name.
Compression CompressionNamed(std::string_view name);
std::string_view NameOf(Compression compression);
// With the dot; empty for none.
std::string_view SuffixOf(Compression compression);
Compression CompressionBySuffix(std::string_view file_name);
// For what has no name. Only gzip, bzip2 and zstd mark their files.
Compression CompressionByMagic(std::string_view head);

// Reading the result throws if the bytes are damaged or end too soon.
std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> in, Compression compression);

// For one thread at a time.
class Compressor {
 public:
  virtual ~Compressor() = default;

  virtual void Add(std::string_view bytes, Buffer& out) = 0;
  // Ends the stream. The next Add() starts another.
  virtual void End(Buffer& out) = 0;
};

std::unique_ptr<Compressor> MakeCompressor(Compression compression);

// Whether every reader takes streams that follow one another for one, so that threads can make them side by side.
inline bool StreamsJoin(Compression compression) { return compression != Compression::kDeflate; }

}  // namespace penstock
