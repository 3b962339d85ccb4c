#include "format/common/read_log.h"

#include <algorithm>
#include <ranges>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

void ReadLog::SetAside(Place place, Error error, std::string_view row) {
  const std::scoped_lock lock(mutex_);
  if (rejects_.contains(place)) return;
  if (std::ssize(rejects_) >= max_rejects_) {
    error.AddContext("line " + FormatCount(place.line));
    if (takes_rejects()) error.AddContext(Formatted("past --max-rejects {}", max_rejects_));
    throw std::move(error);
  }
  rejects_.emplace(std::move(place), Reject{error.what(), std::string(row)});
}

bool ReadLog::IsRejected(const Place& place) const {
  const std::scoped_lock lock(mutex_);
  return rejects_.contains(place);
}

void ReadLog::Warn(std::string warning) {
  const std::scoped_lock lock(mutex_);
  warnings_.insert(std::move(warning));
}

void ReadLog::CountMended(const Place& first, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  int64_t& count = mended_[first];
  count = std::max(count, rows);
}

std::vector<std::string> ReadLog::Warnings() const {
  constexpr size_t kMostShown = 10;
  std::vector<std::string> shown(std::from_range, warnings_ | std::views::take(kMostShown));
  if (warnings_.size() > kMostShown)
    shown.push_back(Formatted("and {} more like those", warnings_.size() - kMostShown));
  if (!mended_.empty()) {
    const int64_t rows = std::ranges::fold_left(mended_ | std::views::values, int64_t{0}, std::plus());
    const Place& first = mended_.begin()->first;
    shown.push_back(Formatted(
        "{} had missing or extra fields, or values that Hive reads as NULL or rounds; the first is line {} of {}",
        FormatCount(rows, "row"), FormatCount(first.line), first.path));
  }
  if (!rejects_.empty()) shown.push_back(FormatCount(std::ssize(rejects_), "row") + " did not parse and stayed behind");
  for (const auto& [place, reject] : rejects_ | std::views::take(kMostShown))
    shown.push_back(Formatted("{}, line {}: {}", place.path, FormatCount(place.line), reject.reason));
  return shown;
}

}  // namespace penstock
