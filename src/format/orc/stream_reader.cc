#include "format/orc/stream_reader.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/orc/wire.h"

namespace penstock::orc {

void ThrowShortStream() { ThrowDamaged("a stream ends too soon"); }

StreamReader::StreamReader(InputFile& file, Codec& codec, Extent extent, size_t fetch_bytes)
    : file_(&file), codec_(&codec), unread_(extent), fetch_bytes_(fetch_bytes) {
  plain_.Room(0);
}

void StreamReader::Fetch(size_t bytes, Buffer& out) {
  bytes = std::min(std::max(bytes, fetch_bytes_), unread_.bytes);
  file_->ReadAt(static_cast<int64_t>(unread_.offset), {out.Extend(bytes), bytes});
  unread_ = {unread_.offset + bytes, unread_.bytes - bytes};
}

std::string_view StreamReader::TakeStored(size_t bytes) {
  if (const size_t held = stored_.size() - stored_taken_; held < bytes) {
    if (bytes - held > unread_.bytes) ThrowShortStream();
    DropTaken(stored_, stored_taken_);
    Fetch(bytes - held + kChunkHeaderBytes, stored_);
  }
  stored_taken_ += bytes;
  return stored_.view().substr(stored_taken_ - bytes, bytes);
}

void StreamReader::Load(size_t bytes) {
  const auto more = [&] { return unread_.bytes > 0 || stored_taken_ < stored_.size(); };
  if (more()) DropTaken(plain_, taken_);
  while (plain_.size() < bytes && more()) {
    if (!codec_->compresses()) {
      Fetch(0, plain_);
      continue;
    }
    size_t header = 0;
    std::memcpy(&header, TakeStored(kChunkHeaderBytes).data(), kChunkHeaderBytes);
    const std::string_view chunk = TakeStored(header >> 1);
    if ((header & 1) != 0) {
      plain_.Append(chunk);
    } else {
      codec_->Expand(chunk, plain_);
    }
  }
}

void StreamReader::Require(size_t bytes) {
  if (Peek(bytes).size() < bytes) ThrowShortStream();
}

void StreamReader::CopyTo(Buffer& out, size_t bytes) {
  while (bytes > 0) {
    const std::string_view piece = Peek(1).substr(0, bytes);
    if (piece.empty()) ThrowShortStream();
    out.Append(piece);
    Skip(piece.size());
    bytes -= piece.size();
  }
}

Buffer StreamReader::TakeAll(size_t max_bytes) {
  if (Peek(max_bytes + 1).size() > max_bytes) {
    throw Error(ErrorKind::kData, Formatted("it has a footer or a dictionary of more than {}",
                                            FormatBytes(static_cast<double>(max_bytes))));
  }
  DropTaken(plain_, taken_);
  stored_ = Buffer();
  stored_taken_ = 0;
  return std::exchange(plain_, {});
}

}  // namespace penstock::orc
