#pragma once

#include <algorithm>
#include <cstddef>

#include "core/sink.h"
#include "store/store.h"

namespace penstock {

// How a write to files shares out --memory. The shares add up to less than all of it, which leaves room for the
// readers, the batches and the allocator's own waste.
struct MemoryPlan {
  MemoryPlan(const WriteOptions& options, int lanes) {
    constexpr size_t kMiB = size_t{1} << 20;
    constexpr size_t kProgramBytes = 48 * kMiB;
    const size_t usable = std::max(options.memory_bytes, kProgramBytes + 16 * kMiB) - kProgramBytes;
    const size_t lane = usable / 5 * 2 / lanes;
    // With several blocks to a file, files come near their size without passing it.
    block_bytes = std::min({lane / 2, 16 * kMiB, static_cast<size_t>(options.file_bytes / 2)});
    encoder_bytes = std::min(lane / 2, 64 * kMiB);
    waiting_bytes = usable / 3;
    footer_bytes = usable / 10;
  }

  size_t block_bytes;    // For each lane: the encoded block.
  size_t encoder_bytes;  // For each lane: open pages and dictionaries.
  size_t waiting_bytes;  // For all: rows that wait for more of their partition.
  size_t footer_bytes;   // For all: what unfinished files hold.
};

// A remote store has a quarter of the memory for its transfers.
inline WriteOptions LeavingRoomFor(const Store& store, WriteOptions options) {
  if (store.capabilities().remote()) options.memory_bytes -= options.memory_bytes / 4;
  return options;
}

}  // namespace penstock
