#pragma once

#include <cstdint>
#include <vector>

#include "format/common/hybrid_calendar.h"
#include "format/format.h"
#include "format/orc/stream_reader.h"
#include "format/orc/types.h"

namespace penstock::orc {

inline constexpr size_t kMaxFooterBytes = size_t{64} << 20;
// About how much of a stripe is fetched ahead of its use.
inline constexpr size_t kFetchBytes = size_t{4} << 20;

struct StripePlace {
  Extent streams;
  Extent footer;
};

// What the end of a file says of it. Its extents lie in the file.
struct Tail {
  FileSummary summary{};
  std::vector<StripePlace> stripes{};  // For each block.
  std::vector<Node> nodes{};
  CodecKind codec = CodecKind::kNone;
  size_t chunk_bytes = 0;
  Calendar calendar = Calendar::kGregorian;
  bool by_java = false;
};

// Throws Error if the file is not whole, or is of a kind that must not be read as plain rows.
Tail ReadTail(InputFile& file);

}  // namespace penstock::orc
