#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <string_view>

namespace penstock {

// How many places the numbers of a column are written with. A program gives them all as many, or else ends none in a
// zero. So where 3.10 stands beside 3.9 its zero means something, as a version's does, and the column is not numbers.
// Safe to share between threads.
class SeenPlaces {
 public:
  // One bit for each way to write a number. `last` is its last character.
  static uint64_t Way(size_t places, char last) {
    return uint64_t{1} << (std::min<size_t>(places, 31) + (last == '0' ? 32 : 0));
  }
  static uint64_t WayOf(std::string_view plain) {
    const size_t point = plain.find('.');
    return Way(point == std::string_view::npos ? 0 : plain.size() - point - 1, plain.back());
  }

  // Returns whether all the ways so far go together.
  bool Add(uint64_t way) {
    if ((ways_ & way) == 0) ways_ |= way;
    const uint64_t ways = ways_;
    const auto padded = static_cast<uint32_t>(ways >> 32);
    const uint32_t with_a_point = (padded | static_cast<uint32_t>(ways)) & ~uint32_t{1};
    return std::bit_width(padded) - 1 <= std::countr_zero(with_a_point);
  }

 private:
  std::atomic<uint64_t> ways_ = 0;
};

}  // namespace penstock
