#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "lake/file_search.h"

namespace penstock {

// The files of a source, with what each says of itself.
struct FileSet {
  struct File : FoundFile {
    size_t shape = 0;  // In `shapes`.
    uint64_t fingerprint = 0;
    std::vector<FileSummary::Block> blocks{};
    std::shared_ptr<FileNotes> notes{};
    bool counted = true;
  };
  // Columns that some files have in common.
  struct Shape : FileColumns {
    std::string path{};  // The first of those files.
  };

  std::vector<File> files;  // Those that have rows, or else all.
  std::vector<Shape> shapes;
  bool counted = true;  // All files are.
  std::set<std::string> descriptions{};
};

// Throws, naming the file, if one is not whole or not in its format.
FileSet InspectFiles(const std::vector<FoundFile>& files, const CancelToken& cancel);

}  // namespace penstock
