#include "format/avro/codec.h"

#include <arrow/util/compression.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/formatted.h"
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

uint32_t Checksum(std::string_view bytes, uint32_t so_far = 0) {
  return crc32_z(so_far, Unsigned(bytes.data()), bytes.size());
}

[[noreturn]] void ThrowBadCompression(std::string_view why) {
  throw Error(ErrorKind::kData, Formatted("its compressed data is damaged: {}", Trim(why)));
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
  throw Error(ErrorKind::kSource, Formatted("it is compressed with {}, which penstock cannot read", Excerpt(name)))
      .WithHint("have it written with snappy, deflate, zstandard or bzip2");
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

bool AvroCodec::Expand(AvroFileCursor& in, int64_t end, Buffer& out) {
  if (compression_ == Compression::kSnappy) return ExpandSnappy(in, end, out);
  constexpr int64_t kStepBytes = int64_t{256} << 10;
  if (!stream_) stream_ = Unwrap(codec_->MakeDecompressor());
  const std::string_view bytes = in.Peek(1).substr(0, end - in.offset());
  char* const to = out.Room(kStepBytes);
  const auto step = Unwrap(stream_->Decompress(std::ssize(bytes), Unsigned(bytes.data()), kStepBytes, Unsigned(to)));
  in.Skip(step.bytes_read);
  out.EndAt(to + step.bytes_written);
  if (!stream_->IsFinished()) {
    if (step.bytes_read == 0 && step.bytes_written == 0) ThrowBadCompression("it ends too soon");
    return false;
  }
  if (!stream_->Reset().ok()) stream_.reset();
  // Another stream may follow. Python's writers leave most of zlib's checksum after a deflate stream.
  return end - in.offset() <= (compression_ == Compression::kDeflate ? 4 : 0);
}

bool AvroCodec::ExpandSnappy(AvroFileCursor& in, int64_t end, Buffer& out) {
  end -= sizeof checksum_;
  if (!snappy_left_) {
    snappy_left_ = ToZigzag(in.ReadLong());  // The size is written as a long is, but has no sign.
    checksum_ = 0;
    if (in.offset() > end) ThrowBadCompression("it ends too soon");
  }
  const size_t start = out.size();
  // One element may be of any length.
  for (size_t step = size_t{1} << 20; out.size() == start && in.offset() < end; step *= 2) {
    const auto left = static_cast<size_t>(end - in.offset());
    const std::string_view offered = in.Peek(std::min(step, left)).substr(0, left);
    std::string_view rest = offered;
    AppendSnappyElements(rest, std::min<uint64_t>(step, *snappy_left_), out);
    in.Skip(offered.size() - rest.size());
    if (out.size() == start && step >= std::min(left, kMaxAvroRowBytes)) ThrowBadCompression("it is not Snappy");
  }
  checksum_ = Checksum(out.view().substr(start), checksum_);
  *snappy_left_ -= out.size() - start;
  if (in.offset() < end) return false;
  if (std::exchange(snappy_left_, std::nullopt) != 0U) ThrowBadCompression("it ends too soon");
  if (checksum_ != LoadBigEndian<uint32_t>(in.Read(sizeof checksum_).data()))
    ThrowBadCompression("its checksum is wrong");
  return true;
}

}  // namespace penstock
