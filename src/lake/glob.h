#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"

namespace penstock {

// Where the first part of the path that has a wildcard starts, or npos.
size_t FindWildcardPart(std::string_view path);

// The paths below `directory` that match, sorted. Each part of the pattern is the shell's, and ** is any number of
// directories. No wildcard matches a name that starts with _ or a dot, since readers of tables skip those. Each
// match is named by its whole path.
std::vector<Entry> ExpandGlob(Store& store, const std::string& directory, std::string_view pattern);

struct Glob {
  std::string base;  // The directory before the first wildcard, resolved.
  std::string pattern;
};
// Nothing if the path has no wildcard, or if something has that very name.
std::optional<Glob> GlobOf(Store& store, const std::string& path);

}  // namespace penstock
