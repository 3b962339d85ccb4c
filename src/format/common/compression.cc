#include "format/common/compression.h"

#include <arrow/util/compression.h>

#include <array>
#include <utility>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct Codec {
  std::string_view name;
  std::string_view suffix;
  arrow::Compression::type arrow;
  std::string_view magic{};
};

// In the order of Compression.
constexpr std::array kCodecs = {Codec{"none", "", arrow::Compression::UNCOMPRESSED},
                                Codec{"gzip", ".gz", arrow::Compression::GZIP, "\x1f\x8b"},
                                Codec{"bzip2", ".bz2", arrow::Compression::BZ2, "BZh91AY&SY"},
                                Codec{"zstd", ".zst", arrow::Compression::ZSTD, "\x28\xb5\x2f\xfd"},
                                Codec{"deflate", ".deflate", arrow::Compression::GZIP},
                                Codec{"snappy", ".snappy", arrow::Compression::SNAPPY},
                                Codec{"lz4", ".lz4", arrow::Compression::LZ4}};

constexpr size_t kChunkBytes = size_t{128} << 10;  // Within the 256 KiB that Hadoop's readers have room for.
constexpr size_t kMaxFrameBytes = size_t{256} << 20;

bool IsFramed(Compression compression) { return compression >= Compression::kSnappy; }
const uint8_t* Bytes(const char* data) { return reinterpret_cast<const uint8_t*>(data); }
uint8_t* Bytes(char* data) { return reinterpret_cast<uint8_t*>(data); }

Error Damaged(std::string_view why) {
  return Error(ErrorKind::kSource, Formatted("its compressed data is damaged: {}", Trim(why)))
      .WithHint("get the file again, and check that its suffix names its compression");
}

template <class T>
T Checked(arrow::Result<T> result) {
  if (!result.ok()) throw Damaged(result.status().message());
  return std::move(result).ValueUnsafe();
}

std::unique_ptr<arrow::util::Codec> MakeCodec(Compression compression) {
  arrow::util::GZipCodecOptions options;
  if (compression == Compression::kDeflate) options.gzip_format = arrow::util::GZipFormat::ZLIB;
  const arrow::Compression::type type = kCodecs[std::to_underlying(compression)].arrow;
  // Arrow's own level is 9, which takes several times as long as gzip's for a few percent.
  if (type == arrow::Compression::GZIP) options.compression_level = 6;
  return Checked(arrow::util::Codec::Create(type, options));
}

class StreamDecompressor final : public ByteStream {
 public:
  StreamDecompressor(std::unique_ptr<ByteStream> in, Compression compression)
      : in_(std::move(in)), codec_(MakeCodec(compression)) {}

  size_t Read(std::span<char> into) override {
    while (true) {
      if (waiting_.empty()) waiting_ = {input_.Room(kChunkBytes), in_->Read({input_.data(), kChunkBytes})};
      const bool ended = waiting_.empty();
      if (ended && !stream_) return 0;
      if (!stream_) stream_ = Checked(codec_->MakeDecompressor());
      const auto step = Checked(
          stream_->Decompress(std::ssize(waiting_), Bytes(waiting_.data()), std::ssize(into), Bytes(into.data())));
      waiting_.remove_prefix(step.bytes_read);
      if (stream_->IsFinished()) stream_.reset();
      if (step.bytes_written > 0) return step.bytes_written;
      if (stream_ && step.bytes_read == 0) throw Damaged("it ends too soon");
    }
  }

 private:
  std::unique_ptr<ByteStream> in_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::util::Decompressor> stream_;
  Buffer input_;
  std::string_view waiting_;
};

// Each frame is the length of its text, then chunks with their compressed lengths until that much has come.
class FrameDecompressor final : public ByteStream {
 public:
  FrameDecompressor(std::unique_ptr<ByteStream> in, Compression compression)
      : in_(std::move(in)), codec_(MakeCodec(compression)) {}

  size_t Read(std::span<char> into) override {
    while (waiting_.empty()) {
      if (frame_left_ == 0) {
        if (!Fill(1)) return 0;
        frame_left_ = Length();
      }
      if (frame_left_ > 0) ReadChunk();
    }
    const size_t size = waiting_.copy(into.data(), into.size());
    waiting_.remove_prefix(size);
    return size;
  }

 private:
  bool Fill(size_t bytes) {
    if (input_.size() - used_ >= bytes) return true;
    if (used_ > 0) std::memmove(input_.data(), input_.data() + used_, input_.size() - used_);
    input_.Resize(input_.size() - std::exchange(used_, 0));
    while (input_.size() < bytes) {
      char* const end = input_.Room(kChunkBytes);
      const size_t got = in_->Read({end, kChunkBytes});
      if (got == 0) return false;
      input_.EndAt(end + got);
    }
    return true;
  }

  const char* Take(size_t bytes) {
    if (!Fill(bytes)) throw Damaged("it ends too soon");
    return input_.data() + std::exchange(used_, used_ + bytes);
  }

  size_t Length() {
    const size_t length = LoadBigEndian<uint32_t>(Take(4));
    if (length > kMaxFrameBytes) throw Damaged("it is not in Hadoop's framing");
    return length;
  }

  void ReadChunk() {
    constexpr size_t kBestRatio = 256;
    const size_t size = Length();
    const char* const chunk = Take(size);
    const size_t room = std::min(frame_left_, size * kBestRatio);
    const int64_t made = Checked(codec_->Decompress(static_cast<int64_t>(size), Bytes(chunk),
                                                    static_cast<int64_t>(room), Bytes(output_.Room(room))));
    waiting_ = {output_.data(), static_cast<size_t>(made)};
    frame_left_ -= waiting_.size();
  }

  std::unique_ptr<ByteStream> in_;
  std::unique_ptr<arrow::util::Codec> codec_;
  Buffer input_;
  size_t used_ = 0;
  Buffer output_;
  std::string_view waiting_;
  size_t frame_left_ = 0;
};

class StreamCompressor final : public Compressor {
 public:
  explicit StreamCompressor(Compression compression) : codec_(MakeCodec(compression)) {}

  void Add(std::string_view bytes, Buffer& out) override {
    if (!stream_) stream_ = Checked(codec_->MakeCompressor());
    while (!bytes.empty()) {
      const auto step =
          Checked(stream_->Compress(std::ssize(bytes), Bytes(bytes.data()), kChunkBytes, Bytes(out.Room(kChunkBytes))));
      bytes.remove_prefix(step.bytes_read);
      out.Resize(out.size() + step.bytes_written);
    }
  }

  void End(Buffer& out) override {
    Add({}, out);
    for (bool more = true; more;) {
      const auto step = Checked(stream_->End(kChunkBytes, Bytes(out.Room(kChunkBytes))));
      out.Resize(out.size() + step.bytes_written);
      more = step.should_retry;
    }
    stream_.reset();
  }

 private:
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::util::Compressor> stream_;
};

class FrameCompressor final : public Compressor {
 public:
  explicit FrameCompressor(Compression compression) : codec_(MakeCodec(compression)) {}

  void Add(std::string_view bytes, Buffer& out) override {
    for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
      const std::string_view chunk = bytes.substr(at, kChunkBytes);
      const int64_t room = codec_->MaxCompressedLen(std::ssize(chunk), Bytes(chunk.data()));
      char* const frame = out.Room(8 + room);
      const int64_t size = Checked(codec_->Compress(std::ssize(chunk), Bytes(chunk.data()), room, Bytes(frame + 8)));
      Put(frame, std::byteswap(static_cast<uint32_t>(chunk.size())));
      Put(frame + 4, std::byteswap(static_cast<uint32_t>(size)));
      out.EndAt(frame + 8 + size);
    }
  }

  void End(Buffer& /*out*/) override {}

 private:
  std::unique_ptr<arrow::util::Codec> codec_;
};

template <class Is>
Compression Find(Is is) {
  const auto* const found = std::find_if(kCodecs.begin() + 1, kCodecs.end(), is);
  return static_cast<Compression>((found - kCodecs.begin()) % std::ssize(kCodecs));
}

}  // namespace

Compression CompressionNamed(std::string_view name) {
  std::vector<std::string> names;
  names.reserve(kCodecs.size());
  for (const Codec& codec : kCodecs) names.emplace_back(codec.name);
  return static_cast<Compression>(RequireName(name, names, "compression"));
}

std::string_view NameOf(Compression compression) { return kCodecs[std::to_underlying(compression)].name; }
std::string_view SuffixOf(Compression compression) { return kCodecs[std::to_underlying(compression)].suffix; }

Compression CompressionBySuffix(std::string_view file_name) {
  return Find([lower = Lower(file_name)](const Codec& codec) { return lower.ends_with(codec.suffix); });
}

Compression CompressionByMagic(std::string_view head) {
  return Find([&](const Codec& codec) { return !codec.magic.empty() && head.starts_with(codec.magic); });
}

std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> in, Compression compression) {
  if (compression == Compression::kNone) return in;
  if (IsFramed(compression)) return std::make_unique<FrameDecompressor>(std::move(in), compression);
  return std::make_unique<StreamDecompressor>(std::move(in), compression);
}

std::unique_ptr<Compressor> MakeCompressor(Compression compression) {
  if (IsFramed(compression)) return std::make_unique<FrameCompressor>(compression);
  return std::make_unique<StreamCompressor>(compression);
}

}  // namespace penstock
