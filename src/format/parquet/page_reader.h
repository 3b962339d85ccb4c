#pragma once

#include <memory>

#include "core/stream.h"

namespace parquet {
class FileMetaData;
class PageReader;
class ReaderProperties;
}  // namespace parquet

namespace penstock {

// The pages of one column chunk, read into memory that is used again. Null for a chunk that is better left to
// libparquet's own reader. `file` and `metadata` must outlive the result.
std::unique_ptr<parquet::PageReader> OpenPages(InputFile& file, const parquet::FileMetaData& metadata, int row_group,
                                               int leaf, const parquet::ReaderProperties& properties);

}  // namespace penstock
