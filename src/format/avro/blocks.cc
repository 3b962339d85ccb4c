#include "format/avro/blocks.h"

#include <algorithm>
#include <format>
#include <utility>

#include "core/text.h"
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
                std::format("the marker that ends a block is also within one, at byte {}", cursor_.offset()))
        .WithHint("get the file again; if it is not damaged, have it written with a random marker");
  }
  cursor_.MoveTo(marker);
  if (cursor_.Read(kAvroMarkerBytes) != marker_) {
    throw Error(ErrorKind::kData,
                std::format("it is damaged: byte {} does not start the marker that ends a block", marker));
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
  if (!expanded_ && data_.size() - used_ < bytes) {
    std::memmove(data_.data(), data_.data() + used_, data_.size() - used_);
    data_.Resize(data_.size() - std::exchange(used_, 0));
    while (!expanded_ && data_.size() < bytes) ExpandSome();
  }
  return data_.view().substr(used_);
}

void AvroBlocks::Skip(size_t bytes) {
  if (compression_ == Compression::kNone) return cursor_.Skip(bytes);
  used_ += bytes;
}

void AvroBlocks::ExpandSome() {
  const int64_t left = *next_marker_ - cursor_.offset();
  if (compression_ == Compression::kSnappy) {
    if (std::cmp_greater(left, 2 * kMaxAvroRowBytes)) {
      throw Error(ErrorKind::kData, "it has a Snappy block of more than " + FormatBytes(kMaxAvroRowBytes));
    }
    ExpandAvroSnappy(cursor_.Read(left), data_);
    expanded_ = true;
    return;
  }
  constexpr size_t kStepBytes = size_t{256} << 10;
  std::string_view in = cursor_.Peek(1).substr(0, left);
  const size_t offered = in.size();
  const bool ended = codec_.Expand(in, kStepBytes, data_);
  cursor_.Skip(offered - in.size());
  // Python's writers leave most of zlib's checksum after a deflate stream.
  expanded_ = ended && *next_marker_ - cursor_.offset() <= (compression_ == Compression::kDeflate ? 4 : 0);
}

}  // namespace penstock
