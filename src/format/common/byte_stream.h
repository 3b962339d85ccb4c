#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "core/buffer.h"
#include "core/stream.h"

namespace penstock {

// Bytes that are read from start to end. For one thread at a time; it throws Error.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Fills the start of `into`, which has at least 16 bytes, and returns how much. 0 is the end.
  virtual size_t Read(std::span<char> into) = 0;
};

// A part of a file, which must outlive it.
class FileRange final : public ByteStream {
 public:
  FileRange(InputFile& file, int64_t start, int64_t end) : file_(&file), at_(start), end_(end) {}

  size_t Read(std::span<char> into) override {
    const size_t size = std::min<size_t>(into.size(), end_ - at_);
    if (size > 0) file_->ReadAt(at_, into.first(size));
    at_ += static_cast<int64_t>(size);
    return size;
  }

 private:
  InputFile* file_;
  int64_t at_;
  int64_t end_;
};

// The first bytes, up to `most`.
std::string ReadHead(ByteStream&& in, size_t most);

// The rest of a stream that cannot seek.
std::unique_ptr<ByteStream> SkipBytes(std::unique_ptr<ByteStream> in, size_t bytes);

// The same bytes and errors, which another thread reads up to 1.5 MiB ahead.
std::unique_ptr<ByteStream> ReadAhead(std::unique_ptr<ByteStream> in);

// Keeps what is read of a stream, so that its start can be looked at many times for the price of one.
class Rereadable {
 public:
  explicit Rereadable(std::unique_ptr<ByteStream> in) : in_(std::move(in)) {}

  // From the start. The result must not outlive this.
  std::unique_ptr<ByteStream> Open();

 private:
  class Reading;

  std::unique_ptr<ByteStream> in_;
  Buffer kept_;
};

}  // namespace penstock
