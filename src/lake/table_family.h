#pragma once

#include <string>
#include <vector>

#include "core/source.h"
#include "store/store.h"

// Several tables in one parent directory.
namespace penstock {

// NAME, or SCHEMA.NAME outside the source's default schema. What could not stand in a directory's name, or would
// mislead its readers, is percent-encoded.
std::string TableDirectoryName(const TableName& table);

// The directories and data files in `parent`, each as a table and under its own name there. Throws if `parent` is
// itself a table.
std::vector<Listing> ListTablesIn(Store& store, const std::string& parent);

}  // namespace penstock
