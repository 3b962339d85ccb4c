#include "format/avro/blocks.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/formatted.h"
#include "format/avro/header.h"
#include "format/avro/wire.h"

namespace penstock {

AvroBlocks::AvroBlocks(InputFile& file, std::string marker, Compression compression)
    : cursor_(file, size_t{512} << 10), marker_(std::move(marker)), compression_(compression), codec_(compression) {
  data_.Room(0);
}

void AvroBlocks::Start(int64_t start, int64_t end) {
  end_ = end;
  cursor_.MoveTo(start);
  next_marker_ = cursor_.Find(marker_, end) ? std::optional(cursor_.offset()) : std::nullopt;
  offset_ = cursor_.offset() + std::ssize(marker_);
  if (!expanded_) codec_ = AvroCodec(compression_);  // It may be in the middle of a stream.
}

std::optional<int64_t> AvroBlocks::Next() {
  if (!next_marker_) return std::nullopt;
  const int64_t marker = *std::exchange(next_marker_, std::nullopt);
  // The next piece starts at the first marker that it finds, which must be this one and not data that looks the same.
  cursor_.MoveTo(end_);
  if (cursor_.Find(marker_, marker)) {
    throw Error(ErrorKind::kData,
                Formatted("the marker that ends a block is also within one, at byte {}", cursor_.offset()))
        .WithHint("get the file again; if it is not damaged, have it written with a random marker");
  }
  cursor_.MoveTo(marker);
  if (cursor_.Read(kAvroMarkerBytes) != marker_) {
    throw Error(ErrorKind::kData,
                Formatted("it is damaged: byte {} does not start the marker that ends a block", marker));
  }
  if (marker >= end_ || cursor_.left() == 0) return std::nullopt;
  offset_ = cursor_.offset();
  const AvroBlockHead head = AvroBlockHead::Read(cursor_);
  next_marker_ = cursor_.offset() + head.bytes;
  expanded_ = head.bytes == 0;
  data_.Clear();
  used_ = 0;
  return head.rows;
}

std::string_view AvroBlocks::Peek(size_t bytes) {
  if (compression_ == Compression::kNone) {
    const auto left = static_cast<size_t>(*next_marker_ - cursor_.offset());
    return cursor_.Peek(std::min(bytes, left)).substr(0, left);
  }
  // Snappy copies from what came before. Its own library looks back only 64 KiB, and others a little further.
  const size_t history = compression_ == Compression::kSnappy ? size_t{2} << 20 : 0;
  while (!expanded_ && data_.size() - used_ < bytes) {
    if (used_ > 3 * history) {
      const size_t dropped = std::exchange(used_, history) - history;
      std::memmove(data_.data(), data_.data() + dropped, data_.size() - dropped);
      data_.Resize(data_.size() - dropped);
    }
    expanded_ = codec_.Expand(cursor_, *next_marker_, data_);
  }
  return data_.view().substr(used_);
}

void AvroBlocks::Skip(size_t bytes) {
  if (compression_ == Compression::kNone) return cursor_.Skip(bytes);
  used_ += bytes;
}

}  // namespace penstock
