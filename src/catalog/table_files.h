#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/store.h"

namespace penstock {

struct DataFile {
  std::string path;
  int64_t bytes = 0;
};

// The files that Hive would read at the location of a partition, or of a table that has none; there may be nothing
// there. Throws at a directory, which some of Hive's engines pass over and others enter.
std::vector<DataFile> ListDataFiles(Store& store, const std::string& directory);

// All that lies at such a location, at any depth. Hidden directories are not entered.
struct PartListing {
  struct File {
    std::string path;  // With a link followed.
    Entry entry;
    bool linked = false;
  };

  std::map<std::string, File> files{};  // By their paths from the location.
  std::set<std::string> hidden{};
  std::optional<Entry> top{};  // Nothing if there is nothing.

  static PartListing Of(Store& store, const std::string& directory);

  int64_t bytes() const;
  // Changes whenever a file does.
  std::string Stamp() const;
};

// The same, of one file.
std::string StampOf(const Entry& file);

}  // namespace penstock
