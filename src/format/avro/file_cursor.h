#pragma once

#include <cstdint>
#include <string_view>

#include "core/buffer.h"
#include "core/stream.h"

namespace penstock {

// Reads forwards through a file, which must outlive it, in few large requests.
class AvroFileCursor {
 public:
  // It reads ahead by up to `read_bytes`.
  AvroFileCursor(InputFile& file, size_t read_bytes) : file_(&file), read_bytes_(read_bytes) { buffer_.Room(0); }

  int64_t offset() const { return offset_; }
  int64_t left() const { return file_->size() - offset_; }
  void MoveTo(int64_t offset) { offset_ = offset; }
  void Skip(size_t bytes) { offset_ += static_cast<int64_t>(bytes); }

  // At least `bytes` from here, or all that are left. They last until the next call that reads, and have a Buffer's
  // padding.
  std::string_view Peek(size_t bytes);

  // These throw if the file ends first.
  std::string_view Read(int64_t bytes);
  int64_t ReadLong();

  // Goes to where `marker` next starts, if that is before `end`.
  bool Find(std::string_view marker, int64_t end);

  [[noreturn]] void ThrowTruncated() const;

 private:
  InputFile* file_;
  size_t read_bytes_;
  int64_t offset_ = 0;
  int64_t buffer_offset_ = 0;
  Buffer buffer_;
};

}  // namespace penstock
