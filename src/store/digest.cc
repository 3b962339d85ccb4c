#include "store/digest.h"

#include <aws/checksums/checksums.h>
#include <aws/checksums/crc.h>
#include <openssl/evp.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <mutex>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/buffer.h"
#include "core/text.h"

namespace penstock {

class Digest::Hash {
 public:
  virtual ~Hash() = default;

  virtual void Add(std::string_view bytes) = 0;
  // Gives the hash, and starts afresh.
  virtual std::string Take() = 0;
};

namespace {

class Md5Hash final : public Digest::Hash {
 public:
  Md5Hash() {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_md5(), nullptr) != 1)
      throw Error(ErrorKind::kIo, "this machine's OpenSSL settings forbid MD5, which the store's checksums need");
  }

  void Add(std::string_view bytes) override { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

  std::string Take() override {
    std::string hash(16, '\0');
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(hash.data()), nullptr);
    EVP_DigestInit_ex(context_.get(), nullptr, nullptr);
    return hash;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

class XxHash final : public Digest::Hash {
 public:
  XxHash() { XXH3_128bits_reset(&state_); }

  void Add(std::string_view bytes) override { XXH3_128bits_update(&state_, bytes.data(), bytes.size()); }

  std::string Take() override {
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state_));
    XXH3_128bits_reset(&state_);
    return {std::begin(hash.digest), std::end(hash.digest)};
  }

 private:
  XXH3_state_t state_{};
};

class CrcHash final : public Digest::Hash {
 public:
  explicit CrcHash(bool castagnoli) : extend_(castagnoli ? aws_checksums_crc32c_ex : aws_checksums_crc32_ex) {
    static std::once_flag once;
    std::call_once(once, [] { aws_checksums_library_init(aws_default_allocator()); });
  }

  void Add(std::string_view bytes) override {
    crc_ = extend_(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), crc_);
  }

  uint32_t TakeBigEndian() { return std::byteswap(std::exchange(crc_, 0)); }

  std::string Take() override {
    std::string hash(sizeof crc_, '\0');
    Put(hash.data(), TakeBigEndian());
    return hash;
  }

 private:
  decltype(&aws_checksums_crc32_ex) extend_;
  uint32_t crc_ = 0;
};

// A DataNode keeps a CRC for each chunk of a block, and hashes those instead of reading the block.
class ChunkCrcHash final : public Digest::Hash {
 public:
  ChunkCrcHash(bool castagnoli, size_t chunk_bytes) : crc_(castagnoli), chunk_bytes_(chunk_bytes) {}

  void Add(std::string_view bytes) override {
    crcs_.Clear();
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, chunk_bytes_ - filled_);
      crc_.Add(piece);
      bytes.remove_prefix(piece.size());
      filled_ += piece.size();
      if (filled_ < chunk_bytes_) break;
      crcs_.AppendValue(crc_.TakeBigEndian());
      filled_ = 0;
    }
    md5_.Add(crcs_.view());
  }

  std::string Take() override {
    if (std::exchange(filled_, 0) > 0) md5_.Add(crc_.Take());
    return md5_.Take();
  }

 private:
  CrcHash crc_;
  Md5Hash md5_;
  size_t chunk_bytes_;
  size_t filled_ = 0;
  Buffer crcs_;
};

}  // namespace

std::optional<Digest> Digest::Like(std::string_view checksum) {
  const std::string kind(checksum.substr(0, checksum.find(':')));
  if (kind == kFastest) return Digest(kind, std::make_unique<XxHash>(), 0);
  if (kind == "md5") return Digest(kind, std::make_unique<Md5Hash>(), 0);
  if (kind == "crc32c") return Digest(kind, std::make_unique<CrcHash>(true), 0);
  const std::vector<std::string> words = SplitAt(kind, '/');
  const auto number = [&](size_t at) {
    int64_t value = -1;
    std::from_chars(words[at].data(), words[at].data() + words[at].size(), value);
    return value;
  };
  if (words.size() == 2 && words[0] == "md5" && number(1) > 0)
    return Digest(kind, std::make_unique<Md5Hash>(), number(1));
  if (words.size() == 2 && words[0] == kFastest && number(1) > 0)
    return Digest(kind, std::make_unique<XxHash>(), number(1));
  if (words.size() == 3 && (words[0] == "hdfs-crc32" || words[0] == "hdfs-crc32c") && number(1) > 0 && number(2) >= 0)
    return Digest(kind, std::make_unique<ChunkCrcHash>(words[0].ends_with('c'), number(1)), number(2));
  return std::nullopt;
}

Digest::Digest(std::string kind, std::unique_ptr<Hash> hash, int64_t part_bytes)
    : kind_(std::move(kind)), hash_(std::move(hash)), part_bytes_(part_bytes) {}
Digest::Digest(Digest&&) noexcept = default;
Digest& Digest::operator=(Digest&&) noexcept = default;
Digest::~Digest() = default;

void Digest::Add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = part_bytes_ == 0 ? bytes : bytes.substr(0, part_bytes_ - filled_);
    hash_->Add(piece);
    bytes.remove_prefix(piece.size());
    filled_ += std::ssize(piece);
    if (filled_ != part_bytes_) continue;
    parts_ += hash_->Take();
    filled_ = 0;
  }
}

void Digest::Join(Digest next) {
  parts_ += next.parts_;
  hash_ = std::move(next.hash_);
  filled_ = next.filled_;
}

std::string Digest::Finish() {
  if (!kind_.contains('/')) return kind_ + ':' + ToHex(hash_->Take());
  if (filled_ > 0) parts_ += hash_->Take();
  // Hadoop hashes the whole of a buffer that starts at 32 bytes and doubles, with the zeros at its end.
  if (kind_.starts_with("hdfs")) parts_.resize(std::bit_ceil(std::max<size_t>(parts_.size(), 32)));
  Md5Hash outer;
  outer.Add(parts_);
  return kind_ + ':' + ToHex(outer.Take());
}

std::string DigestRange(InputFile& file, int64_t offset, int64_t bytes, int64_t step_bytes, Digest digest) {
  Buffer buffer;
  for (int64_t done = 0; done < bytes; done += step_bytes) {
    buffer.Resize(std::min(step_bytes, bytes - done));
    file.ReadAt(offset + done, buffer.as<char>());
    digest.Add(buffer.view());
  }
  return digest.Finish();
}

}  // namespace penstock
