#pragma once

#include <cstdint>
#include <string_view>

#include "core/buffer.h"
#include "core/stream.h"
#include "format/orc/codec.h"

namespace penstock::orc {

// A part of a file.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  uint64_t end() const { return offset + bytes; }
};

// The bytes of one stream, expanded a chunk at a time. Memory grows only as bytes are found, whatever is asked for.
// Every call throws Error if the stream is damaged, and those that return nothing if it is too short.
class StreamReader {
 public:
  // `extent` must lie in the file. It is fetched at least `fetch_bytes` at a time.
  StreamReader(InputFile& file, Codec& codec, Extent extent, size_t fetch_bytes);

  // The next bytes, in a Buffer: at least so many, unless the stream ends. They last until a call that needs more.
  std::string_view Peek(size_t bytes) {
    if (plain_.size() - taken_ < bytes) Load(bytes);
    return {plain_.data() + taken_, plain_.size() - taken_};
  }
  void Require(size_t bytes);
  // Passes bytes that Peek() has shown.
  void Skip(size_t bytes) { taken_ += bytes; }
  void CopyTo(Buffer& out, size_t bytes);
  // The rest of the stream.
  Buffer TakeAll(size_t max_bytes);

  bool AtEnd() { return Peek(1).empty(); }

 private:
  void Load(size_t bytes);
  std::string_view TakeStored(size_t bytes);
  void Fetch(size_t bytes, Buffer& out);

  InputFile* file_;
  Codec* codec_;
  Extent unread_;
  size_t fetch_bytes_;
  Buffer stored_;
  size_t stored_taken_ = 0;
  Buffer plain_;
  size_t taken_ = 0;
};

[[noreturn]] void ThrowShortStream();

// Drops the bytes at the front that were `taken`.
inline void DropTaken(Buffer& buffer, size_t& taken) {
  if (taken == 0) return;
  std::memmove(buffer.data(), buffer.data() + taken, buffer.size() - taken);
  buffer.Resize(buffer.size() - taken);
  taken = 0;
}

}  // namespace penstock::orc
