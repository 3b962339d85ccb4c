#pragma once

#include <optional>
#include <string_view>

#include "format/common/compression.h"

namespace penstock {

// What the end of a file's name says of it.
struct FileKind {
  std::string_view format;  // Empty for an extension, such as .txt, that does not settle it.
  Compression compression;
  size_t suffix_bytes;
};

// Nothing if the name does not end as those of data files do.
std::optional<FileKind> KindOfFile(std::string_view name);

// Hive and Trino give their files no extension, and names that start with a number or, under Spark, with part-.
bool IsHiveFileName(std::string_view name);

}  // namespace penstock
