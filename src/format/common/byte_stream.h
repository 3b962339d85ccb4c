#pragma once

#include <algorithm>
#include <span>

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

}  // namespace penstock
