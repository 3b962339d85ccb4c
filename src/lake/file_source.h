#pragma once

#include <memory>
#include <string>

#include "core/source.h"
#include "format/format.h"
#include "store/store.h"

namespace penstock {

// Where files are to be read, and how.
struct FileOrigin {
  std::shared_ptr<Store> store;
  std::shared_ptr<const Format> format;
  std::string path;     // A file, a table directory or a glob.
  size_t memory_bytes;  // The whole run's.
};

// Reads the files as one table, in the order of their paths; or those tables that are chosen from a parent directory.
// It never writes, and takes no lock.
SourceOpener FilesOpener(FileOrigin origin);

}  // namespace penstock
