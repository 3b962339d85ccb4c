#include "lake/waiting_rows.h"

#include <algorithm>
#include <ranges>

namespace penstock {

void HeldRows::Append(std::string_view packed) {
  if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() <= packed.size()) {
    constexpr size_t kMaxChunkBytes = size_t{120} << 10;
    Buffer& chunk = chunks_.emplace_back();
    chunk.Room(std::max(packed.size(), std::min(bytes_ / 2, kMaxChunkBytes)));
    footprint_ += chunk.capacity() + Buffer::kPadding + 2 * sizeof(Buffer);
  }
  chunks_.back().Append(packed);
  bytes_ += packed.size();
}

void SpilledRows::Append(HeldRows rows, ScratchFile& file) {
  std::vector<std::string_view> pieces = {{reinterpret_cast<const char*>(&last_), sizeof last_}};
  for (const Buffer& chunk : rows.chunks()) pieces.push_back(chunk.view());
  last_ = {&file, file.Append(pieces), static_cast<int64_t>(sizeof last_ + rows.bytes())};
}

void SpilledRows::Drain(Buffer& scratch, const std::function<void(std::string_view)>& take) const {
  std::vector<Extent> extents;
  for (Extent extent = last_; extent.bytes > 0;) {
    extents.push_back(extent);
    extent.file->ReadAt(extent.offset, {reinterpret_cast<char*>(&extent), sizeof extent});
  }
  for (const Extent& extent : extents | std::views::reverse) {
    scratch.Resize(extent.bytes);
    extent.file->ReadAt(extent.offset, scratch.as<char>());
    extent.file->Discard(extent.offset, extent.bytes);
    take(scratch.view().substr(sizeof extent));
  }
}

}  // namespace penstock
