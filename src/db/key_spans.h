#pragma once

#include <cstdint>
#include <functional>
#include <vector>

// Cuts an indexed integer key into ranges of about as many rows each, however its values lie, without reading them.
namespace penstock {

// Keys from `first` to `last`, both of which exist unless there are no rows.
struct KeySpan {
  int64_t first = 0;
  int64_t last = 0;
  double rows = 0;
};

// Narrows a range to the keys that it holds, and estimates its rows.
using MeasureSpan = std::function<KeySpan(int64_t first, int64_t last)>;

struct KeyCuts {
  std::vector<int64_t> bounds{};  // Ascending.
  double rows = 0;
  bool stuck = false;  // One value has more rows than a part should, so the ranges are not even.
};

KeyCuts CutIntegerKey(const MeasureSpan& measure, int parts);

}  // namespace penstock
