#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/file_set.h"

namespace penstock {

// The columns of many files and of their directories' names, as those of one table.
struct MergedSchema {
  Schema schema;
  // For each shape and each column, its place in those files. Where there is none, the value is the partition's, or
  // NULL.
  std::vector<std::vector<std::optional<size_t>>> places;
  bool defined = false;  // By a catalog.
};

// The column that directories with this key stand for.
Column PartitionColumnOf(const FoundFiles& found, const std::string& key);

// Of all that can be chosen.
std::vector<std::string> ColumnNames(const FileSet& set, const FoundFiles& found);

// Gives the `chosen` columns, or all. Throws if one of them cannot be read, or has types that no one type holds.
MergedSchema MergeSchemas(const FileSet& set, const FoundFiles& found, const std::vector<std::string>& chosen);

}  // namespace penstock
