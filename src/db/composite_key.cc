#include "db/composite_key.h"

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// Either bound may be empty. A planner may seek by the plain conditions only, so they say all that they can.
std::string Between(std::span<const std::string> key, std::span<const std::string> from,
                    std::span<const std::string> to) {
  std::vector<std::string> conditions;
  while (key.size() > 1 && !from.empty() && !to.empty() && from.front() == to.front()) {
    conditions.push_back(Formatted("{} = {}", key.front(), from.front()));
    key = key.subspan(1);
    from = from.subspan(1);
    to = to.subspan(1);
  }
  if (from.size() > 1) conditions.push_back(Formatted("{} >= {}", key.front(), from.front()));
  if (to.size() > 1) conditions.push_back(Formatted("{} <= {}", key.front(), to.front()));
  if (!from.empty()) conditions.push_back(CompareKey(key, ">=", from));
  if (!to.empty()) conditions.push_back(CompareKey(key, "<", to));
  return Join(conditions, " AND ");
}

}  // namespace

std::string CompareKey(std::span<const std::string> key, std::string_view comparison,
                       std::span<const std::string> bound) {
  if (key.size() == 1) return Formatted("{} {} {}", key.front(), comparison, bound.front());
  return Formatted("({0} {1} {2} OR {0} = {2} AND {3})", key.front(), comparison.front(), bound.front(),
                   CompareKey(key.subspan(1), comparison, bound.subspan(1)));
}

std::vector<KeyRange> CompositeKeyRanges(std::span<const std::string> key, const std::vector<KeyBound>& bounds) {
  std::vector<KeyRange> ranges;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    const std::string condition =
        Between(key, i > 0 ? bounds[i - 1] : KeyBound(), i < bounds.size() ? bounds[i] : KeyBound());
    ranges.push_back({condition, condition.empty() ? "" : "those with " + condition});
  }
  return ranges;
}

}  // namespace penstock
