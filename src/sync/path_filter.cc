#include "sync/path_filter.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

PathFilter::Pattern::Pattern(const std::string& text)
    : parts(SplitAt(text, '/')), directories_only(text.ends_with('/')) {
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  if (parts.empty() || std::ranges::contains(parts, "..")) {
    throw Error(ErrorKind::kUsage, Formatted("the pattern {} can match nothing", Excerpt(text)))
        .WithHint("write it as '*.tmp' or 'logs/**/2024-*'");
  }
  if (text.find('/') >= text.size() - 1) parts.insert(parts.begin(), "**");
}

PathFilter::PathFilter(const std::vector<std::string>& included, const std::vector<std::string>& excluded)
    : included_(included.begin(), included.end()), excluded_(excluded.begin(), excluded.end()) {}

bool PathFilter::Excludes(const std::string& path, bool directory) const {
  return AnyMatches(excluded_, path, directory);
}

bool PathFilter::Selects(const std::string& path, bool directory) const {
  return !Excludes(path, directory) && (included_.empty() || AnyMatches(included_, path, directory));
}

bool PathFilter::AnyMatches(const std::vector<Pattern>& patterns, const std::string& path, bool directory) {
  if (patterns.empty()) return false;
  const std::vector<std::string> names = SplitAt(path, '/');
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) {
    // Whether the parts so far match just so many names.
    std::vector<bool> matched(names.size() + 1);
    matched[0] = true;
    for (const std::string& part : pattern.parts) {
      if (part == "**") {
        std::fill(std::ranges::find(matched, true), matched.end(), true);
        continue;
      }
      for (size_t count = names.size(); count > 0; --count)
        matched[count] = matched[count - 1] && ::fnmatch(part.c_str(), names[count - 1].c_str(), 0) == 0;
      matched[0] = false;
    }
    if (pattern.directories_only && !directory) matched.pop_back();
    return std::ranges::contains(matched, true);
  });
}

}  // namespace penstock
