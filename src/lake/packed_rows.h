#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/batch.h"

// Chosen rows of a batch as one run of bytes, which can wait in memory or on disk. The form never outlives the process.
namespace penstock {

class RowPacker {
 public:
  // The batch must last until the next one is given.
  void Start(const Batch& batch);
  void Pack(std::span<const uint32_t> rows, Buffer& out) const;

 private:
  const Batch* batch_ = nullptr;
  std::vector<uint8_t> widths_;  // For each vector, depth first: the bytes that a value or a length needs.
};

// Appends the rows that were packed at `packed`, which lies in a Buffer, and returns where they end.
const char* UnpackRows(const char* packed, std::span<Vector> columns);

}  // namespace penstock
