#pragma once

#include <string>
#include <vector>

namespace penstock {

// Chooses among the paths below a directory. Each part of a pattern is the shell's, and ** is any number of
// directories. A pattern with a slash before its end is matched from the top, and any other at every depth; one that
// ends in a slash matches only directories. What matches a directory matches all that is in it.
class PathFilter {
 public:
  PathFilter() = default;
  // With none to include, all is included. Excluding wins. Throws a usage error.
  PathFilter(const std::vector<std::string>& included, const std::vector<std::string>& excluded);

  bool Excludes(const std::string& path, bool directory) const;
  bool Selects(const std::string& path, bool directory) const;

 private:
  struct Pattern {
    explicit Pattern(const std::string& text);
    std::vector<std::string> parts;
    bool directories_only;
  };

  static bool AnyMatches(const std::vector<Pattern>& patterns, const std::string& path, bool directory);

  std::vector<Pattern> included_;
  std::vector<Pattern> excluded_;
};

}  // namespace penstock
