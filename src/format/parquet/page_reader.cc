#include "format/parquet/page_reader.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <utility>

#include "core/read_ahead.h"
#include "format/common/snappy.h"

namespace penstock {
namespace {

// What it gives lasts until the next call. Arrow's stream allocates each page, which fragments the heap many times
// over.
class ChunkStream final : public arrow::io::InputStream {
 public:
  ChunkStream(InputFile& file, int64_t start, int64_t size) : file_(&file), position_(start), end_(start + size) {}

  arrow::Result<std::string_view> Peek(int64_t wanted) override {
    const auto size = static_cast<size_t>(std::clamp<int64_t>(wanted, 0, end_ - position_));
    if (const size_t held = bytes_.size() - taken_; held < size) {
      if (held > 0) std::memmove(bytes_.data(), bytes_.data() + taken_, held);
      taken_ = 0;
      bytes_.Resize(size);
      file_->ReadAt(position_ + static_cast<int64_t>(held), {bytes_.data() + held, size - held});
    }
    return bytes_.view().substr(taken_, size);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t wanted) override {
    const std::string_view bytes = *Peek(wanted);
    taken_ += bytes.size();
    position_ += std::ssize(bytes);
    return std::make_shared<arrow::Buffer>(bytes);
  }

  arrow::Result<int64_t> Read(int64_t wanted, void* into) override {
    const std::shared_ptr<arrow::Buffer> bytes = *Read(wanted);
    Copy(static_cast<char*>(into), bytes->data_as<char>(), bytes->size());
    return bytes->size();
  }

  // Gives up the memory of what has been read.
  void Release() {
    Buffer rest;
    rest.Append(bytes_.view().substr(std::exchange(taken_, 0)));
    bytes_ = std::move(rest);
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  InputFile* file_;
  int64_t position_;
  int64_t end_;
  Buffer bytes_;
  size_t taken_ = 0;
};

class SnappyPageReader final : public parquet::PageReader {
 public:
  // `stored` gives the pages as they are in the file. If its stream is given too, no more memory is kept than the page
  // at hand takes.
  SnappyPageReader(std::unique_ptr<parquet::PageReader> stored, ChunkStream* frugal)
      : stored_(std::move(stored)), frugal_(frugal) {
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
    if (frugal_ != nullptr) expanded_ = Buffer();
    expanded_.Append(bytes.substr(0, plain_bytes));
    // Some writers do not compress what is empty.
    if (plain_bytes < bytes.size() && !AppendUnsnappied(bytes.substr(plain_bytes), expanded_)) {
      throw parquet::ParquetException("a page is not valid Snappy");
    }
    if (expanded_.size() > INT32_MAX) throw parquet::ParquetException("a page is larger than the format allows");
    if (frugal_ != nullptr) frugal_->Release();
    return std::make_shared<arrow::Buffer>(expanded_.view());
  }

  std::shared_ptr<arrow::Buffer> ExpandData(const parquet::DataPage& page, size_t plain_bytes) {
    std::shared_ptr<arrow::Buffer> buffer = Expand(page, plain_bytes);
    if (buffer->size() != page.uncompressed_size()) throw parquet::ParquetException("a page is not of its stated size");
    return buffer;
  }

  std::unique_ptr<parquet::PageReader> stored_;
  ChunkStream* frugal_;
  Buffer expanded_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> OpenPages(InputFile& file, const parquet::FileMetaData& metadata, int row_group,
                                               int leaf, const parquet::ReaderProperties& properties) {
  using Version = parquet::ApplicationVersion;
  const auto group = metadata.RowGroup(row_group);
  const auto chunk = group->ColumnChunk(leaf);
  // These old writers misstate a chunk's length, and whether a page is compressed.
  const bool misstated = metadata.writer_version().VersionLt(Version::PARQUET_816_FIXED_VERSION()) ||
                         metadata.writer_version().VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION());
  if (chunk->crypto_metadata() || misstated) return nullptr;
  int64_t start = chunk->data_page_offset();
  if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
    start = std::min(start, chunk->dictionary_page_offset());
  }
  const int64_t size = chunk->total_compressed_size();
  // libparquet says what is wrong.
  if (start < 0 || size < 0 || size > file.size() - start) return nullptr;
  WillRead(file, start, size);
  const bool snappy = chunk->compression() == arrow::Compression::SNAPPY;
  const auto stream = std::make_shared<ChunkStream>(file, start, size);
  auto pages = parquet::PageReader::Open(stream, chunk->num_values(),
                                         snappy ? arrow::Compression::UNCOMPRESSED : chunk->compression(), properties,
                                         *metadata.schema()->Column(leaf));
  if (!snappy) return pages;
  constexpr int kManyColumns = 256;
  return std::make_unique<SnappyPageReader>(std::move(pages),
                                            metadata.num_columns() > kManyColumns ? stream.get() : nullptr);
}

}  // namespace penstock
