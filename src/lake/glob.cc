#include "lake/glob.h"

#include <fnmatch.h>

#include <set>
#include <span>

#include "core/text.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

void Expand(Store& store, const std::string& path, std::span<const std::string> parts, std::set<std::string>& out) {
  if (parts.empty()) {
    out.insert(path);
    return;
  }
  const std::optional<Entry> here = store.Stat(store.Resolve(path));
  if (!here || here->kind != EntryKind::kDirectory) return;
  const std::string& part = parts.front();
  if (part == "**") Expand(store, path, parts.subspan(1), out);
  for (const Entry& entry : store.List(path)) {
    if (IsHiddenName(entry.name) && !IsHiddenName(part)) continue;
    if (part == "**") {
      // A link could lead round in a circle.
      if (entry.kind == EntryKind::kDirectory) Expand(store, JoinPath(path, entry.name), parts, out);
    } else if (::fnmatch(part.c_str(), entry.name.c_str(), 0) == 0) {
      Expand(store, JoinPath(path, entry.name), parts.subspan(1), out);
    }
  }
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

std::vector<std::string> ExpandGlob(Store& store, const std::string& directory, std::string_view pattern) {
  std::vector<std::string> parts = SplitAt(pattern, '/');
  std::erase(parts, "");
  std::set<std::string> matches;
  Expand(store, directory, parts, matches);
  return {matches.begin(), matches.end()};
}

}  // namespace penstock
