#include "format/orc/codec.h"

#define ZLIB_CONST
#include <lz4.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "format/common/snappy.h"
#include "format/orc/wire.h"

namespace penstock::orc {
namespace {

constexpr int kRawDeflate = -MAX_WBITS;  // With no header or checksum.
constexpr int kDeflateMemoryLevel = 8;
// Higher levels gain little on streams that are already packed.
constexpr int kDeflateLevel = 2;
constexpr int kZstdLevel = 1;
constexpr size_t kFailed = SIZE_MAX;

size_t RunZlib(z_stream& stream, int (*run)(z_stream*, int), std::string_view from, char* to, size_t room) {
  stream.next_in = reinterpret_cast<const Bytef*>(from.data());
  stream.avail_in = from.size();
  stream.next_out = reinterpret_cast<Bytef*>(to);
  stream.avail_out = room;
  return run(&stream, Z_FINISH) == Z_STREAM_END ? room - stream.avail_out : kFailed;
}

size_t ZstdSize(size_t result) { return ZSTD_isError(result) != 0 ? kFailed : result; }

void RequireMade(bool made) {
  if (!made) throw std::bad_alloc();
}

}  // namespace

// Each is made when it is first used.
struct Codec::Contexts {
  ~Contexts() {
    deflateEnd(&deflater);
    inflateEnd(&inflater);
    ZSTD_freeCCtx(zstd_packer);
    ZSTD_freeDCtx(zstd_unpacker);
  }

  z_stream deflater{};
  z_stream inflater{};
  ZSTD_CCtx* zstd_packer = nullptr;
  ZSTD_DCtx* zstd_unpacker = nullptr;
};

Codec::Codec(CodecKind kind, size_t chunk_bytes)
    : kind_(kind), chunk_bytes_(chunk_bytes), contexts_(std::make_unique<Contexts>()) {}

Codec::~Codec() = default;

size_t Codec::Pack(std::string_view bytes, char* to, size_t room) {
  switch (Contexts& contexts = *contexts_; kind_) {
    case CodecKind::kZlib:
      RequireMade(deflateReset(&contexts.deflater) == Z_OK ||
                  deflateInit2(&contexts.deflater, kDeflateLevel, Z_DEFLATED, kRawDeflate, kDeflateMemoryLevel,
                               Z_DEFAULT_STRATEGY) == Z_OK);
      return RunZlib(contexts.deflater, deflate, bytes, to, room);
    case CodecKind::kSnappy:
      snappy::RawCompress(bytes.data(), bytes.size(), to, &room);
      return room;
    case CodecKind::kLz4:
      return LZ4_compress_default(bytes.data(), to, static_cast<int>(bytes.size()), static_cast<int>(room));
    default:
      if (contexts.zstd_packer == nullptr) contexts.zstd_packer = ZSTD_createCCtx();
      RequireMade(contexts.zstd_packer != nullptr);
      return ZstdSize(ZSTD_compressCCtx(contexts.zstd_packer, to, room, bytes.data(), bytes.size(), kZstdLevel));
  }
}

size_t Codec::Unpack(std::string_view chunk, char* to) {
  switch (Contexts& contexts = *contexts_; kind_) {
    case CodecKind::kZlib:
      RequireMade(inflateReset(&contexts.inflater) == Z_OK || inflateInit2(&contexts.inflater, kRawDeflate) == Z_OK);
      return RunZlib(contexts.inflater, inflate, chunk, to, chunk_bytes_);
    case CodecKind::kLz4: {
      const int size =
          LZ4_decompress_safe(chunk.data(), to, static_cast<int>(chunk.size()), static_cast<int>(chunk_bytes_));
      return size < 0 ? kFailed : size;
    }
    default:
      if (contexts.zstd_unpacker == nullptr) contexts.zstd_unpacker = ZSTD_createDCtx();
      RequireMade(contexts.zstd_unpacker != nullptr);
      return ZstdSize(ZSTD_decompressDCtx(contexts.zstd_unpacker, to, chunk_bytes_, chunk.data(), chunk.size()));
  }
}

void Codec::Compress(std::string_view bytes, Buffer& out) {
  if (!compresses()) return out.Append(bytes);
  // Less than this seldom shrinks, and small partitions have many such streams.
  constexpr size_t kLeastBytes = 64;
  for (size_t done = 0; done < bytes.size(); done += chunk_bytes_) {
    const std::string_view plain = bytes.substr(done, chunk_bytes_);
    // That is room enough for each of the codecs.
    const size_t room = snappy::MaxCompressedLength(plain.size()) + kLeastBytes;
    char* const header = out.Room(kChunkHeaderBytes + room);
    char* const body = header + kChunkHeaderBytes;
    const size_t packed = plain.size() < kLeastBytes ? kFailed : Pack(plain, body, room);
    const bool stored = packed >= plain.size();
    if (stored) Copy(body, plain.data(), plain.size());
    const size_t size = stored ? plain.size() : packed;
    const size_t word = size << 1 | (stored ? 1 : 0);
    std::memcpy(header, &word, kChunkHeaderBytes);
    out.EndAt(body + size);
  }
}

void Codec::Expand(std::string_view chunk, Buffer& out) {
  if (kind_ == CodecKind::kSnappy) {
    if (AppendUnsnappied(chunk, out)) return;
  } else {
    char* const to = out.Room(chunk_bytes_);
    if (const size_t size = Unpack(chunk, to); size != kFailed) return out.EndAt(to + size);
  }
  ThrowDamaged("compressed data does not expand");
}

}  // namespace penstock::orc
