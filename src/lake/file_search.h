#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/format.h"
#include "lake/partition_name.h"
#include "lake/table_state.h"
#include "store/store.h"

namespace penstock {

struct FoundFile {
  std::string path;
  std::vector<PartitionName> partition;  // The directories between it and its table, outermost first.
  // FindFiles() leaves these to its caller.
  std::shared_ptr<Store> store{};
  std::shared_ptr<const Format> format{};

  // The directory above it that has this key, or null.
  const PartitionName* FindPartition(const std::string& key) const;
};

// The data files that a path stands for. A file's table is the nearest directory above it that is not a partition.
struct FoundFiles {
  std::string name;  // Of the file or directory, or the last directory before a wildcard; with no extension.
  std::vector<FoundFile> files;  // Sorted. There is at least one, unless the table is defined.
  bool one_table = true;
  std::optional<TableState> state{};  // Of that one table.
  std::vector<std::string> warnings{};
  // What a catalog says that the columns are, partition keys included. The files' own then match them by exact name.
  std::optional<FileColumns> defined{};

  std::vector<std::string> PartitionKeys() const;
};

// Whether a directory is part of a table above it, and not one itself.
bool IsPartition(Store& store, const std::string& directory);

// Takes a file, a directory or a glob. Of a commit that is under way it finds all or nothing. Throws if there is no
// data, if it would have to pass over something that may be data, or if a table's listing is not the truth.
FoundFiles FindFiles(Store& store, const std::string& path, const Format& format);

}  // namespace penstock
