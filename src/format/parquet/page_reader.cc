#include "format/parquet/page_reader.h"

#include <arrow/buffer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include "format/parquet/snappy.h"

namespace penstock {
namespace {

class SnappyPageReader final : public parquet::PageReader {
 public:
  // `stored` gives the pages as they are in the file.
  explicit SnappyPageReader(std::unique_ptr<parquet::PageReader> stored) : stored_(std::move(stored)) {
    stored_->set_data_page_filter([this](const auto& page) { return data_page_filter_ && data_page_filter_(page); });
  }

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = stored_->NextPage();
    if (!page) return page;
    if (page->type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& words = static_cast<const parquet::DictionaryPage&>(*page);
      return std::make_shared<parquet::DictionaryPage>(Expand(words, 0), words.num_values(), words.encoding());
    }
    if (page->type() == parquet::PageType::DATA_PAGE) {
      const auto& v1 = static_cast<const parquet::DataPageV1&>(*page);
      return std::make_shared<parquet::DataPageV1>(ExpandData(v1, 0), v1.num_values(), v1.encoding(),
                                                   v1.definition_level_encoding(), v1.repetition_level_encoding(),
                                                   v1.uncompressed_size());
    }
    const auto& v2 = dynamic_cast<const parquet::DataPageV2&>(*page);
    if (!v2.is_compressed()) return page;
    const int32_t definitions = v2.definition_levels_byte_length();
    const int32_t repetitions = v2.repetition_levels_byte_length();
    return std::make_shared<parquet::DataPageV2>(ExpandData(v2, int64_t{definitions} + repetitions), v2.num_values(),
                                                 v2.num_nulls(), v2.num_rows(), v2.encoding(), definitions, repetitions,
                                                 v2.uncompressed_size());
  }

  void set_max_page_header_size(uint32_t size) override { stored_->set_max_page_header_size(size); }

 private:
  // The page's first `plain_bytes` are not compressed. The result lasts until the next call.
  std::shared_ptr<arrow::Buffer> Expand(const parquet::Page& page, size_t plain_bytes) {
    const std::string_view bytes(*page.buffer());
    if (plain_bytes > bytes.size()) throw parquet::ParquetException("a page is shorter than its levels");
    expanded_.Clear();
    expanded_.Append(bytes.substr(0, plain_bytes));
    // Some writers do not compress what is empty.
    if (plain_bytes < bytes.size() && !AppendUnsnappied(bytes.substr(plain_bytes), expanded_)) {
      throw parquet::ParquetException("a page is not valid Snappy");
    }
    if (expanded_.size() > INT32_MAX) throw parquet::ParquetException("a page is larger than the format allows");
    return std::make_shared<arrow::Buffer>(expanded_.view());
  }

  std::shared_ptr<arrow::Buffer> ExpandData(const parquet::DataPage& page, size_t plain_bytes) {
    std::shared_ptr<arrow::Buffer> buffer = Expand(page, plain_bytes);
    if (buffer->size() != page.uncompressed_size()) throw parquet::ParquetException("a page is not of its stated size");
    return buffer;
  }

  std::unique_ptr<parquet::PageReader> stored_;
  Buffer expanded_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> OpenSnappyPages(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                                     const parquet::FileMetaData& metadata, int row_group, int leaf,
                                                     const parquet::ReaderProperties& properties) {
  using Version = parquet::ApplicationVersion;
  const auto group = metadata.RowGroup(row_group);
  const auto chunk = group->ColumnChunk(leaf);
  // These old writers misstate a chunk's length, and whether a page is compressed.
  const bool misstated = metadata.writer_version().VersionLt(Version::PARQUET_816_FIXED_VERSION()) ||
                         metadata.writer_version().VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION());
  if (chunk->compression() != arrow::Compression::SNAPPY || chunk->crypto_metadata() || misstated) return nullptr;
  int64_t start = chunk->data_page_offset();
  if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
    start = std::min(start, chunk->dictionary_page_offset());
  }
  const int64_t size = chunk->total_compressed_size();
  // libparquet says what is wrong.
  if (start < 0 || size < 0 || size > file->GetSize().ValueOr(0) - start) return nullptr;
  return std::make_unique<SnappyPageReader>(
      parquet::PageReader::Open(parquet::ReaderProperties(properties).GetStream(file, start, size), chunk->num_values(),
                                arrow::Compression::UNCOMPRESSED, properties, *metadata.schema()->Column(leaf)));
}

}  // namespace penstock
