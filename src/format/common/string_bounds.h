#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/bytes.h"
#include "core/type.h"

namespace penstock {

// The least and the greatest of some strings, in the order of their bytes, for a file's statistics.
class StringBounds {
 public:
  // Takes `at(0)` to `at(count - 1)`. Each must lie in a Buffer, whose padding is read.
  template <class At>
  void Include(size_t count, const At& at) {
    if (count == 0) return;
    std::string_view min = at(0);
    std::string_view max = min;
    uint64_t min_prefix = Prefix(min);
    uint64_t max_prefix = min_prefix;
    for (size_t i = 1; i < count; ++i) {
      const std::string_view value = at(i);
      const uint64_t start = Prefix(value);
      if (start <= min_prefix && value < min) {
        min = value;
        min_prefix = start;
      }
      if (start >= max_prefix && value > max) {
        max = value;
        max_prefix = start;
      }
    }
    Widen(min, max);
  }
  void Widen(std::string_view min, std::string_view max);
  void Merge(const StringBounds& other) {
    if (!other.empty_) Widen(other.min_, other.max_);
  }

  // Short strings between which all the values lie, and which are UTF-8 if those are; or nothing.
  std::optional<std::pair<std::string, std::string>> Shortened(TypeId type) const;
  // Whether those are among the values.
  bool exact() const { return min_.size() <= kMaxBytes && max_.size() <= kMaxBytes; }

 private:
  // Only so much is kept of either bound, and one byte more to show that it was cut.
  static constexpr size_t kMaxBytes = 64;

  // The first eight bytes, as a number that sorts as the string does, settle nearly every comparison.
  static uint64_t Prefix(std::string_view value) {
    const size_t half_bits = std::min<size_t>(value.size(), 8) * 4;
    return LoadBigEndian<uint64_t>(value.data()) & ~(~uint64_t{0} >> half_bits >> half_bits);
  }

  bool empty_ = true;
  std::string min_;
  std::string max_;
};

}  // namespace penstock
