#include "format/avro/codec.h"

#include <arrow/util/compression.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <format>

#include "core/text.h"
#include "format/avro/wire.h"
#include "format/common/snappy.h"

namespace penstock {
namespace {

struct KnownCodec {
  Compression compression;
  std::string_view name;
  arrow::Compression::type arrow;
};

constexpr std::array kKnownCodecs = {KnownCodec{Compression::kSnappy, "snappy", arrow::Compression::SNAPPY},
                                     KnownCodec{Compression::kDeflate, "deflate", arrow::Compression::GZIP},
                                     KnownCodec{Compression::kZstd, "zstandard", arrow::Compression::ZSTD},
                                     KnownCodec{Compression::kBzip2, "bzip2", arrow::Compression::BZ2},
                                     KnownCodec{Compression::kNone, "null", arrow::Compression::UNCOMPRESSED}};

const KnownCodec& Known(Compression compression) {
  return *std::ranges::find(kKnownCodecs, compression, &KnownCodec::compression);
}

const uint8_t* Unsigned(const char* data) { return reinterpret_cast<const uint8_t*>(data); }
uint8_t* Unsigned(char* data) { return reinterpret_cast<uint8_t*>(data); }

uint32_t Checksum(std::string_view bytes) { return crc32_z(0, Unsigned(bytes.data()), bytes.size()); }

[[noreturn]] void ThrowBadCompression(std::string_view why) {
  throw Error(ErrorKind::kData, std::format("its compressed data is damaged: {}", Trim(why)));
}

template <class T>
T Unwrap(arrow::Result<T> result) {
  if (!result.ok()) ThrowBadCompression(result.status().message());
  return std::move(result).ValueUnsafe();
}

}  // namespace

Compression AvroCompressionNamed(std::string_view option) {
  std::vector<std::string> names;
  for (const KnownCodec& codec : kKnownCodecs) {
    if (codec.name == option) return codec.compression;
    names.emplace_back(NameOf(codec.compression));
  }
  return kKnownCodecs[RequireName(option, names, "Avro compression")].compression;
}

std::string_view AvroCodecName(Compression compression) { return Known(compression).name; }

Compression AvroCodecNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kKnownCodecs, name, &KnownCodec::name);
  if (found != kKnownCodecs.end()) return found->compression;
  throw Error(ErrorKind::kSource, std::format("it is compressed with {}, which penstock cannot read", Excerpt(name)))
      .WithHint("have it written with snappy, deflate, zstandard or bzip2");
}

void ExpandAvroSnappy(std::string_view block, Buffer& out) {
  if (block.size() <= sizeof(uint32_t)) ThrowBadCompression("it ends too soon");
  block.remove_suffix(sizeof(uint32_t));
  // The block starts with its size, which is a long without the zigzag.
  const char* size = block.data();
  if (const int64_t half = TakeLong(size); std::cmp_greater(half < 0 ? ~half : half, kMaxAvroRowBytes / 2)) {
    ThrowBadCompression("it claims more than " + FormatBytes(kMaxAvroRowBytes));
  }
  const size_t start = out.size();
  if (!AppendUnsnappied(block, out)) ThrowBadCompression("it is not Snappy");
  if (Checksum(out.view().substr(start)) != LoadBigEndian<uint32_t>(block.data() + block.size())) {
    ThrowBadCompression("its checksum is wrong");
  }
}

AvroCodec::AvroCodec(Compression compression) : compression_(compression) {
  arrow::util::GZipCodecOptions options;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  if (compression == Compression::kDeflate) options.compression_level = 6;  // Arrow's own is 9, and slow.
  codec_ = Unwrap(arrow::util::Codec::Create(Known(compression).arrow, options));
}

void AvroCodec::Compress(std::string_view bytes, Buffer& out) {
  if (compression_ == Compression::kNone) return out.Append(bytes);
  if (compression_ == Compression::kBzip2) {  // Arrow has it only as a stream.
    const std::unique_ptr<Compressor> stream = MakeCompressor(compression_);
    stream->Add(bytes, out);
    return stream->End(out);
  }
  const int64_t room = codec_->MaxCompressedLen(std::ssize(bytes), Unsigned(bytes.data()));
  char* const to = out.Room(room);
  out.EndAt(to + Unwrap(codec_->Compress(std::ssize(bytes), Unsigned(bytes.data()), room, Unsigned(to))));
  if (compression_ == Compression::kSnappy) out.AppendValue(std::byteswap(Checksum(bytes)));
}

bool AvroCodec::Expand(std::string_view& in, size_t room, Buffer& out) {
  if (!stream_) stream_ = Unwrap(codec_->MakeDecompressor());
  char* const to = out.Room(room);
  const auto step =
      Unwrap(stream_->Decompress(std::ssize(in), Unsigned(in.data()), static_cast<int64_t>(room), Unsigned(to)));
  in.remove_prefix(step.bytes_read);
  out.EndAt(to + step.bytes_written);
  if (stream_->IsFinished()) {
    if (!stream_->Reset().ok()) stream_.reset();
    return true;
  }
  if (step.bytes_read == 0 && step.bytes_written == 0) ThrowBadCompression("it ends too soon");
  return false;
}

}  // namespace penstock
