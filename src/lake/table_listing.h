#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/format.h"
#include "store/store.h"

namespace penstock {

// What a Hive-style table directory holds. Paths are relative to it.
struct TableListing {
  struct File {
    std::string path;
    int64_t bytes = 0;
  };
  std::vector<File> files;             // Data, by their names.
  std::vector<std::string> markers;    // What writers leave beside their data, such as _SUCCESS.
  std::vector<std::string> hidden;     // Other names that start with _ or a dot. Readers skip them.
  std::vector<std::string> strangers;  // All else. Such directories are not entered.

  // The keys in the path of the first data file.
  std::vector<std::string> PartitionKeys() const;
};

// Leaves out penstock's own directory, and the files that an unfinished commit has doomed.
TableListing ListTable(Store& store, const std::string& table, const Format& format);

// Throws if the directory is of a kind whose listing is not the truth, such as Delta Lake's.
void RefuseManagedTable(Store& store, const std::string& table);

// Format::Inspect(), with the path in any error.
FileSummary InspectFile(Store& store, const std::string& path, const Format& format);

}  // namespace penstock
