#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/object/link.h"

// Keys, seen as files and directories.
namespace penstock {

enum class ListDepth : uint8_t { kOneLevel, kAll };

struct ObjectListing {
  std::vector<Entry> entries;  // As Store::List() or Store::ListTree() gives them.
  bool has_markers = false;    // Objects that stand for directories, and would outlast the files in them.
};

// `key` is a directory's, with no slash at its end. A key that no path can name, such as "a//b", is of another kind
// than file or directory, and has its name escaped.
ObjectListing ListObjects(Link& link, const std::string& key, ListDepth depth);

// The first few objects that are in the directory, its own marker included.
std::vector<Entry> PeekInto(Link& link, const std::string& key);

std::optional<Entry> StatObject(Link& link, const std::string& key);

}  // namespace penstock
