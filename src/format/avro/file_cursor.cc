#include "format/avro/file_cursor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "core/formatted.h"
#include "format/avro/wire.h"

namespace penstock {

std::string_view AvroFileCursor::Peek(size_t bytes) {
  const bool inside = offset_ >= buffer_offset_ && std::cmp_less_equal(offset_ - buffer_offset_, buffer_.size());
  const std::string_view held = buffer_.view().substr(inside ? offset_ - buffer_offset_ : buffer_.size());
  if (held.size() >= std::min<size_t>(bytes, left())) return held;
  std::memmove(buffer_.data(), held.data(), held.size());
  buffer_.Resize(std::min<size_t>(std::max(bytes, held.size() + read_bytes_), left()));
  buffer_offset_ = offset_;
  file_->ReadAt(offset_ + std::ssize(held), buffer_.as<char>().subspan(held.size()));
  return buffer_.view();
}

std::string_view AvroFileCursor::Read(int64_t bytes) {
  if (bytes < 0)
    throw Error(ErrorKind::kData, Formatted("it is damaged: a length before byte {} is negative", offset_));
  if (bytes > left()) ThrowTruncated();
  const std::string_view read = Peek(bytes).substr(0, bytes);
  offset_ += bytes;
  return read;
}

int64_t AvroFileCursor::ReadLong() {
  const char* const start = Peek(kMaxLongBytes).data();
  const char* at = start;
  const int64_t value = TakeLong(at);
  if (at - start > left()) ThrowTruncated();
  if (IsOverlong(start, at)) {
    throw Error(ErrorKind::kData, Formatted("it is damaged: the number at byte {} is too long", offset_));
  }
  offset_ += at - start;
  return value;
}

bool AvroFileCursor::Find(std::string_view marker, int64_t end) {
  while (offset_ < end && left() >= std::ssize(marker)) {
    const std::string_view bytes = Peek(marker.size()).substr(0, end - offset_ + marker.size() - 1);
    if (const void* found = memmem(bytes.data(), bytes.size(), marker.data(), marker.size())) {
      offset_ += static_cast<const char*>(found) - bytes.data();
      return true;
    }
    Skip(bytes.size() - marker.size() + 1);
  }
  return false;
}

void AvroFileCursor::ThrowTruncated() const {
  throw Error(ErrorKind::kData, Formatted("it ends too soon, at byte {}", file_->size()))
      .WithHint("get the file again, or wait until its writer has finished");
}

}  // namespace penstock
