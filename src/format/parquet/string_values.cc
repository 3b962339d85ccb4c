#include "format/parquet/string_values.h"

#include <simdutf.h>

#include <algorithm>
#include <vector>

#include "format/parquet/packing.h"

namespace penstock {

void StringValues::PushValid(const Vector& vector) {
  const auto base = static_cast<uint32_t>(bytes_.size());
  bytes_.Append(vector.bytes().view());
  uint32_t* out = ends_.Extend<uint32_t>(vector.size() - vector.null_count());
  const uint32_t* in = vector.offsets() + 1;
  const uint8_t* valid = vector.valid();
  for (size_t row = 0, rows = vector.size(); row < rows; ++row) {
    *out = base + in[row];
    out += valid[row];
  }
}

void StringValues::Bounds::Include(const StringValues& values) {
  if (values.size() == 0) return;
  // The first eight bytes, as a number that sorts as the string does, settle nearly every comparison.
  const auto prefix = [](std::string_view value) {
    return std::byteswap(Load<uint64_t>(value.data()) &
                         Load<uint64_t>(kMasks.data() + 16 - std::min<size_t>(value.size(), 8)));
  };
  std::string_view min = values[0];
  std::string_view max = min;
  uint64_t min_prefix = prefix(min);
  uint64_t max_prefix = min_prefix;
  for (size_t i = 1, size = values.size(); i < size; ++i) {
    const std::string_view value = values[i];
    const uint64_t start = prefix(value);
    if (start <= min_prefix && value < min) {
      min = value;
      min_prefix = start;
    }
    if (start >= max_prefix && value > max) {
      max = value;
      max_prefix = start;
    }
  }
  if (empty_ || min < min_) min_ = min.substr(0, kMaxBytes + 1);
  if (empty_ || max > max_) max_ = max.substr(0, kMaxBytes + 1);
  empty_ = false;
}

std::optional<ChunkBounds> StringValues::Bounds::Encode(const LeafPlan& plan) const {
  if (empty_) return std::nullopt;
  const bool text = plan.type.id == TypeId::kString;
  ChunkBounds bounds{min_, max_, min_.size() <= kMaxBytes && max_.size() <= kMaxBytes};
  if (min_.size() > kMaxBytes) bounds.min.resize(text ? simdutf::trim_partial_utf8(min_.data(), kMaxBytes) : kMaxBytes);
  if (max_.size() > kMaxBytes) {
    // A cut maximum is raised, at the last byte where that leaves whole characters.
    std::string& max = bounds.max;
    for (max.pop_back(); !max.empty(); max.pop_back()) {
      if (max.back() == '\xff') continue;
      ++max.back();
      if (!text || simdutf::validate_utf8(max.data(), max.size())) break;
    }
    if (max.empty()) return std::nullopt;
  }
  return bounds;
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
  if (!plan.deltas || size() == 0 || !SuitsDeltas<int32_t>(0, static_cast<int32_t>(bytes_.size()))) {
    EncodePlain(plan, out);
    return PageEncoding::kPlain;
  }
  std::vector<int32_t> lengths(size());
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = static_cast<int32_t>(ends()[i + 1] - ends()[i]);
  EncodeDeltas<int32_t>(lengths, out);
  out.Append(bytes_.view());
  return PageEncoding::kDeltaLengths;
}

}  // namespace penstock
