#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/stream.h"

namespace penstock {

// Computes a checksum in the way that some store does, so that bytes from anywhere can be held against the store's own.
// A checksum is "KIND:HEX", and the kinds are:
//   md5, crc32c, xxh3      of all the bytes
//   md5/PART               the MD5 of the MD5 of each PART bytes, as S3 gives a multipart upload
//   xxh3/PART              the MD5 of the 128-bit XXH3 of each PART bytes
//   hdfs-CRC/CHUNK/PART    the same of each CHUNK's crc32 or crc32c in place of its bytes; a PART of 0 is the whole
class Digest {
 public:
  static constexpr std::string_view kFastest = "xxh3";

  // Takes a kind or a whole checksum. Nothing if the kind is unknown.
  static std::optional<Digest> Like(std::string_view checksum);
  static Digest Fastest() { return *Like(kFastest); }

  Digest(Digest&&) noexcept;
  Digest& operator=(Digest&&) noexcept;
  ~Digest();

  // Ranges that start at multiples of this can be digested apart, and then joined. If it is 0, none can.
  int64_t part_bytes() const { return part_bytes_; }

  void Add(std::string_view bytes);
  // Adds the range that follows.
  void Join(Digest next);
  std::string Finish();

  class Hash;

 private:
  Digest(std::string kind, std::unique_ptr<Hash> hash, int64_t part_bytes);

  std::string kind_;
  std::unique_ptr<Hash> hash_;
  int64_t part_bytes_;
  int64_t filled_ = 0;  // Of the part that `hash_` is at.
  std::string parts_;   // The hashes of those before it.
};

// The checksum of a range, read `step_bytes` at a time.
std::string DigestRange(InputFile& file, int64_t offset, int64_t bytes, int64_t step_bytes,
                        Digest digest = Digest::Fastest());

}  // namespace penstock
