#pragma once

#include <algorithm>
#include <cstddef>

namespace penstock {

// How a write to files shares out --memory. The shares add up to less than all of it, which leaves room for the
// readers, the batches and the allocator's own waste.
struct MemoryPlan {
  MemoryPlan(size_t memory_bytes, int lanes) {
    constexpr size_t kMiB = size_t{1} << 20;
    constexpr size_t kProgramBytes = 48 * kMiB;
    const size_t usable = std::max(memory_bytes, kProgramBytes + 16 * kMiB) - kProgramBytes;
    const size_t lane = usable / 5 * 2 / lanes;
    block_bytes = std::min(lane / 2, 16 * kMiB);
    encoder_bytes = std::min(lane / 2, 64 * kMiB);
    waiting_bytes = usable / 3;
    footer_bytes = usable / 10;
  }

  size_t block_bytes;    // For each lane: the encoded block.
  size_t encoder_bytes;  // For each lane: open pages and dictionaries.
  size_t waiting_bytes;  // For all: rows that wait for more of their partition.
  size_t footer_bytes;   // For all: what unfinished files hold.
};

}  // namespace penstock
