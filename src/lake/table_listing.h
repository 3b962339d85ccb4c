#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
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

inline constexpr std::string_view kOwnFileMark = "-penstock-";

// Such as a README, which readers of a table may pass over.
bool IsDocument(const std::string& name);
inline bool IsHiddenName(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }
// Whether Hive gives that name to a directory of a transactional table.
bool IsAcidDirectory(std::string_view name);

// Leaves out penstock's own directory, and the files that an unfinished commit has doomed.
TableListing ListTable(Store& store, const std::string& table, const Format& format);

// Throws if the directory is of a kind whose listing is not the truth, such as Delta Lake's.
void RefuseManagedTable(Store& store, const std::string& table);

// Whether there is something at a path outside the one that the user named. A login to a cloud may not be let know.
bool CanSee(Store& store, const std::string& path);

// Throws, with a suggestion, if there is nothing at the path.
Entry RequireEntry(Store& store, const std::string& path);

// Returns what `work` does, and adds the path to any error.
template <class Work>
auto NamingFile(const std::string& path, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.AddContext("reading " + path);
    throw;
  }
}

// Format::Inspect(), with the path in any error.
FileSummary InspectFile(Store& store, const std::string& path, const Format& format);

}  // namespace penstock
