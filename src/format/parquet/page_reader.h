#pragma once

#include <memory>

namespace arrow::io {
class RandomAccessFile;
}
namespace parquet {
class FileMetaData;
class PageReader;
class ReaderProperties;
}  // namespace parquet

namespace penstock {

// The pages of one column chunk, decompressed by AppendUnsnappied(). Null for a chunk that is better left to
// libparquet.
std::unique_ptr<parquet::PageReader> OpenSnappyPages(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                                     const parquet::FileMetaData& metadata, int row_group, int leaf,
                                                     const parquet::ReaderProperties& properties);

}  // namespace penstock
