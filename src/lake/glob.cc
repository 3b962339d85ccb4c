#include "lake/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "core/parallel.h"
#include "core/text.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

bool IsDirectory(Store& store, const Entry& entry) {
  if (entry.kind != EntryKind::kOther) return entry.kind == EntryKind::kDirectory;
  const std::optional<Entry> target = store.Stat(store.Resolve(entry.name));
  return target && target->kind == EntryKind::kDirectory;
}

// What one part of a pattern matches in those places.
std::vector<Entry> Step(Store& store, const std::vector<Entry>& places, const std::string& part) {
  std::vector<std::vector<Entry>> found(places.size());
  ForEachInParallel(places.size(), store.capabilities().calls_at_once, [&](size_t item, size_t) {
    if (!IsDirectory(store, places[item])) return;
    for (const Entry& entry : store.List(places[item].name)) {
      if (IsHiddenName(entry.name) && !IsHiddenName(part)) continue;
      // A link could lead round in a circle.
      if (part == "**" ? entry.kind == EntryKind::kDirectory : ::fnmatch(part.c_str(), entry.name.c_str(), 0) == 0) {
        found[item].push_back({JoinPath(places[item].name, entry.name), entry.kind});
      }
    }
  });
  return found | std::views::join | std::ranges::to<std::vector>();
}

}  // namespace

size_t FindWildcardPart(std::string_view path) {
  const size_t wildcard = path.find_first_of("*?[");
  return wildcard == std::string_view::npos ? wildcard : path.rfind('/', wildcard) + 1;
}

std::optional<Glob> GlobOf(Store& store, const std::string& path) {
  const size_t wildcard = FindWildcardPart(path);
  if (wildcard == std::string::npos || store.Stat(store.Resolve(path))) return std::nullopt;
  return Glob{store.Resolve(wildcard == 0 ? "." : path.substr(0, wildcard)), path.substr(wildcard)};
}

std::vector<Entry> ExpandGlob(Store& store, const std::string& directory, std::string_view pattern) {
  std::vector<Entry> places = {{directory, EntryKind::kOther}};
  for (const std::string& part : SplitAt(pattern, '/')) {
    if (part == "**") {
      std::erase_if(places, [&](const Entry& place) { return !IsDirectory(store, place); });
      for (std::vector<Entry> level = places; !level.empty();) places.append_range(level = Step(store, level, part));
    } else if (!part.empty()) {
      places = Step(store, places, part);
    }
    std::ranges::sort(places, {}, &Entry::name);
    places.erase(std::ranges::unique(places, {}, &Entry::name).begin(), places.end());
  }
  return places;
}

}  // namespace penstock
