#pragma once

#include <memory>
#include <string>

#include "core/source.h"
#include "lake/format_clues.h"
#include "store/store.h"

namespace penstock {

// Where files are to be read, and how.
struct FileOrigin {
  std::shared_ptr<Store> store;
  FormatChooser choose_format;
  std::string path;  // A file, a table directory or a glob.
};

// Reads the files as one table, in the order of their paths; or those tables that are chosen from a parent directory.
// It never writes, and takes no lock.
// `memory_bytes` is the whole run's.
SourceOpener FilesOpener(FileOrigin origin, size_t memory_bytes);

}  // namespace penstock
