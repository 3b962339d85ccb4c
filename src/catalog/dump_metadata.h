#pragma once

#include <string>

#include "catalog/filed_catalog.h"

// The file that says what a dump of Hive's EXPORT holds.
namespace penstock {

inline constexpr const char* kDumpMetadata = "_metadata";
// Where the files of a table without partitions lie.
inline constexpr const char* kDumpData = "data";

// Gives the table and each partition their locations in the dump at `location`, and their `dumped`. Throws if the text
// is of another form.
Definition ParseDumpMetadata(const std::string& text, const std::string& location);

// All but a view must have their `dumped`.
void WriteDumpMetadata(Definition definition, OutputStream& out);

}  // namespace penstock
