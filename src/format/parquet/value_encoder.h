#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/batch.h"
#include "core/buffer.h"

namespace penstock {

// The numbers are Parquet's.
enum class PageEncoding : uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kDeltas = 5,
  kDeltaLengths = 6,
  kDictionary = 8,
};

// How one column's values are stored.
struct LeafPlan {
  Type type;
  int big_endian_bytes = 0;  // Above 0 for a decimal in a fixed-length byte array.
  bool int96 = false;
  bool deltas = true;  // Whether the delta encodings may be used.
  size_t max_dictionary_bytes = size_t{1} << 20;
};

// Bounds of a column chunk, in the PLAIN encoding.
struct ChunkBounds {
  std::string min;
  std::string max;
  bool exact = true;
};

struct ChunkSummary {
  Buffer dictionary;  // In the PLAIN encoding.
  int32_t dictionary_size = 0;
  std::optional<ChunkBounds> bounds;
};

// Encodes the values of one column that are not NULL, page by page. A chunk starts with a dictionary, and drops it for
// the rest of its pages once that does not pay.
class ValueEncoder {
 public:
  virtual ~ValueEncoder() = default;

  virtual void Add(const Vector& values) = 0;
  // The memory that the open page takes, and that the dictionary does.
  virtual size_t page_bytes() const = 0;
  virtual size_t dictionary_bytes() const = 0;

  // Appends the values added since the last page to `out`.
  virtual PageEncoding EndPage(Buffer& out) = 0;
  // Call it after the chunk's last page. The next chunk may then begin.
  virtual ChunkSummary EndChunk() = 0;
};

std::unique_ptr<ValueEncoder> MakeValueEncoder(const LeafPlan& plan);

}  // namespace penstock
