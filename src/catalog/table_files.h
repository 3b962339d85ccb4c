#pragma once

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

}  // namespace penstock
