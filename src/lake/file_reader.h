#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "core/source.h"
#include "lake/merged_schema.h"
#include "lake/row_filter.h"

namespace penstock {

// What the readers of one table's files share. It does not change while they read.
struct FileScan {
  // Rows of one file, which begin some rows after the start of a block.
  struct Part {
    size_t file = 0;
    size_t first_block = 0;
    int64_t skipped_rows = 0;
    int64_t rows = 0;         // Where the blocks are not counted, the most.
    bool to_the_end = false;  // It goes on through all later blocks and files, rather than ending with its block.
  };

  FileSet set;
  MergedSchema merged;
  std::unique_ptr<RowFilter> filter;  // Null if every row is wanted as it is.
  std::vector<Part> parts;
  std::map<std::string, size_t> part_of;  // By the statement of its split.
};

// It throws if a file has gone or changed since it was inspected. The arguments must outlive it.
std::unique_ptr<Reader> MakeFileReader(const std::deque<FileScan>& scans, const CancelToken& cancel);

}  // namespace penstock
