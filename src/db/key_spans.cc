#include "db/key_spans.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace penstock {

KeyCuts CutIntegerKey(const MeasureSpan& measure, int parts) {
  constexpr double kMinRows = 64;
  constexpr double kMaxRows = 1 << 20;
  std::vector<KeySpan> spans = {measure(std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max())};
  KeyCuts cuts{.rows = spans.front().rows};
  // Each halving of a gap takes a step too, and 64 of them close any.
  for (int step = 0; step < 64 * parts; ++step) {
    const auto largest = std::ranges::max_element(spans, {}, &KeySpan::rows);
    if (largest->rows <= std::clamp(cuts.rows / parts * 1.01, kMinRows, kMaxRows)) break;
    cuts.stuck = largest->first == largest->last;
    if (cuts.stuck) break;
    const int64_t middle = std::midpoint(largest->first, largest->last);
    const KeySpan upper = measure(middle + 1, largest->last);
    *largest = measure(largest->first, middle);
    spans.insert(largest + 1, upper);
    cuts.rows = 0;
    for (const KeySpan& span : spans) cuts.rows += span.rows;
  }

  const double enough = std::min(cuts.rows / parts, kMaxRows) / 2;
  for (double rows = 0; const KeySpan& span : spans) {
    if (rows >= enough && rows > 0 && span.rows > 0) {
      cuts.bounds.push_back(span.first);
      rows = 0;
    }
    rows += span.rows;
  }
  return cuts;
}

}  // namespace penstock
