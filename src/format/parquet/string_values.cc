#include "format/parquet/string_values.h"

#include <algorithm>
#include <vector>

#include "format/parquet/packing.h"

namespace penstock {

void StringValues::Bounds::Include(const StringValues& values) {
  bounds_.Include(values.size(), [&](size_t i) { return values[i]; });
}

std::optional<ChunkBounds> StringValues::Bounds::Encode(const LeafPlan& plan) const {
  const auto bounds = bounds_.Shortened(plan.type.id);
  return bounds ? std::optional(ChunkBounds{bounds->first, bounds->second, bounds_.exact()}) : std::nullopt;
}

void StringValues::EncodePlain(const LeafPlan& /*plan*/, Buffer& out) const {
  char* at = out.Extend(bytes());
  for (size_t i = 0, count = size(); i < count; ++i) {
    const std::string_view value = (*this)[i];
    Put(at, static_cast<uint32_t>(value.size()));
    CopyPadded(at + sizeof(uint32_t), value.data(), value.size());
    at += sizeof(uint32_t) + value.size();
  }
}

PageEncoding StringValues::Encode(const LeafPlan& plan, const Bounds& /*bounds*/, Buffer& out) const {
  if (!plan.deltas || size() == 0 || !SuitsDeltas<int32_t>(0, static_cast<int32_t>(joined().size()))) {
    EncodePlain(plan, out);
    return PageEncoding::kPlain;
  }
  std::vector<int32_t> lengths(size());
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = static_cast<int32_t>(ends()[i + 1] - ends()[i]);
  EncodeDeltas<int32_t>(lengths, out);
  out.Append(joined());
  return PageEncoding::kDeltaLengths;
}

}  // namespace penstock
