#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "store/descriptor.h"

namespace penstock {

// Local disk space for what does not fit in memory. It has no name, so it goes with the process however that ends.
// Safe to share between threads.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& directory);

  // Writes the pieces one after another, and returns where the first was put.
  int64_t Append(std::span<const std::string_view> pieces);
  void ReadAt(int64_t offset, std::span<char> into) const { file_.ReadAt(offset, into); }
  // Gives the space back, if the file system can take it.
  void Discard(int64_t offset, int64_t bytes) const;

 private:
  Descriptor file_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace penstock
