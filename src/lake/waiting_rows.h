#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "store/scratch_file.h"

namespace penstock {

// Packed rows of one partition in memory, oldest first. No piece that was appended is cut in two.
class HeldRows {
 public:
  void Append(std::string_view packed);

  size_t bytes() const { return bytes_; }
  // With the room that is reserved but not yet used.
  size_t footprint() const { return footprint_; }
  std::vector<Buffer>& chunks() { return chunks_; }

 private:
  std::vector<Buffer> chunks_;
  size_t bytes_ = 0;
  size_t footprint_ = 0;
};

// Packed rows of one partition on disk. Each extent there names the one before it, so this stays the same size.
class SpilledRows {
 public:
  // The file must last until Drain().
  void Append(HeldRows rows, ScratchFile& file);

  // Hands over each extent, oldest first, and frees its space.
  void Drain(Buffer& scratch, const std::function<void(std::string_view)>& take) const;

 private:
  struct Extent {
    const ScratchFile* file = nullptr;
    int64_t offset = 0;
    int64_t bytes = 0;
  };
  Extent last_;
};

}  // namespace penstock
