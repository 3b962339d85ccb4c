#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/buffer.h"

// A compressed stream is a series of chunks. Each has a header of three bytes: twice its size, plus one if it is stored
// as it is. A file with no compression has no headers.
namespace penstock::orc {

enum class CodecKind : uint8_t { kNone, kZlib, kSnappy, kLzo, kLz4, kZstd };

inline constexpr size_t kChunkHeaderBytes = 3;
// The most that a chunk of ours holds. Readers set so much aside for each stream.
inline constexpr size_t kChunkBytes = size_t{64} << 10;

// For one thread at a time.
class Codec {
 public:
  // `chunk_bytes` is the most that a chunk may expand to.
  explicit Codec(CodecKind kind, size_t chunk_bytes = kChunkBytes);
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec();

  bool compresses() const { return kind_ != CodecKind::kNone; }

  // Appends as many chunks as it takes, with their headers.
  void Compress(std::string_view bytes, Buffer& out);
  // Appends what a compressed chunk holds, given without its header. Throws Error if it is damaged.
  void Expand(std::string_view chunk, Buffer& out);

 private:
  struct Contexts;

  // These return the size of the result, or SIZE_MAX if it is damaged or has no room.
  size_t Pack(std::string_view bytes, char* to, size_t room);
  size_t Unpack(std::string_view chunk, char* to);

  CodecKind kind_;
  size_t chunk_bytes_;
  std::unique_ptr<Contexts> contexts_;
};

}  // namespace penstock::orc
