#include "catalog/location.h"

#include <algorithm>
#include <vector>

#include "core/text.h"

namespace penstock {

std::string LocationOfAddress(const std::string& address, Stores& stores) {
  const auto [store, path] = stores.Open(address);
  if (RootOf(address).empty()) return "file:" + store->Resolve(path);
  // The metastore's default file system need not be this machine's.
  if (RootOf(address).ends_with("://")) return store->Resolve(path);
  return address.substr(0, address.find_last_not_of('/') + 1);
}

Location OpenLocation(const std::string& location, Stores& stores) {
  if (RootOf(location).empty() && !location.starts_with("file:/"))
    throw Error(ErrorKind::kSource, "the catalog gives a location that names no store: " + Excerpt(location));
  Location opened = stores.Open(location);
  opened.path = opened.store->Resolve(opened.path);
  return opened;
}

void RequireSharedDisk(const std::string& location, int parents, Stores& stores) {
  if (!location.starts_with("file:")) return;
  auto [store, path] = OpenLocation(location, stores);
  for (; parents >= 0 && path != "/"; --parents, path = ParentPath(path)) {
    if (store->Stat(path)) return;
  }
  throw Error(ErrorKind::kIo, "the catalog names " + location + ", which is not on this machine")
      .WithHint("run this where Hive's own disk is mounted, or give a new table a --location that both can reach");
}

std::string_view PathOfLocation(std::string_view location) {
  size_t start = location.find('/');
  if (start != std::string_view::npos && start > 0 && location.substr(start).starts_with("//"))
    start = location.find('/', start + 2);
  return location.substr(std::min(start, location.size()));
}

bool SameLocation(std::string_view a, std::string_view b) {
  const auto parts = [](std::string_view location) {
    std::vector<std::string> all = SplitAt(location, '/');
    std::erase(all, "");
    return all;
  };
  return parts(a) == parts(b);
}

}  // namespace penstock
