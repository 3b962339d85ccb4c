#include "format/common/string_bounds.h"

#include <simdutf.h>

namespace penstock {

void StringBounds::Widen(std::string_view min, std::string_view max) {
  if (empty_ || min < min_) min_ = min.substr(0, kMaxBytes + 1);
  if (empty_ || max > max_) max_ = max.substr(0, kMaxBytes + 1);
  empty_ = false;
}

std::optional<std::pair<std::string, std::string>> StringBounds::Shortened(TypeId type) const {
  if (empty_) return std::nullopt;
  const bool text = type == TypeId::kString;
  std::string min = min_;
  std::string max = max_;
  if (min.size() > kMaxBytes) min.resize(text ? simdutf::trim_partial_utf8(min.data(), kMaxBytes) : kMaxBytes);
  if (max.size() > kMaxBytes) {
    // A cut maximum is raised, at the last byte where that leaves whole characters.
    for (max.pop_back(); !max.empty(); max.pop_back()) {
      if (max.back() == '\xff') continue;
      ++max.back();
      if (!text || simdutf::validate_utf8(max.data(), max.size())) break;
    }
    if (max.empty()) return std::nullopt;
  }
  return std::pair(std::move(min), std::move(max));
}

}  // namespace penstock
