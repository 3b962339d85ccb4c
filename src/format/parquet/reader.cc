#include "format/parquet/reader.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <deque>
#include <map>

#include "format/parquet/column_decoder.h"
#include "format/parquet/footer.h"
#include "format/parquet/page_reader.h"

namespace penstock {
namespace {

// Lets libparquet read one of our files.
class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowInput(std::unique_ptr<InputFile> file) : file_(std::move(file)) {}

  arrow::Result<int64_t> Read(int64_t size, void* into) override {
    size = std::max<int64_t>(0, std::min(size, file_->size() - position_));
    file_->ReadAt(position_, {static_cast<char*>(into), static_cast<size_t>(size)});
    position_ += size;
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(size, arrow::system_memory_pool()));
    ARROW_ASSIGN_OR_RAISE(size, Read(size, buffer->mutable_data()));
    return arrow::SliceBuffer(buffer, 0, size);
  }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> GetSize() override { return file_->size(); }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::unique_ptr<InputFile> file_;
  int64_t position_ = 0;
};

// For each of the file's columns, its first leaf.
std::vector<int> FirstLeaves(const parquet::SchemaDescriptor& schema) {
  std::map<const parquet::schema::Node*, int> by_root;
  for (int leaf = 0; leaf < schema.num_columns(); ++leaf) by_root.try_emplace(schema.GetColumnRoot(leaf), leaf);
  std::vector<int> leaves(schema.group_node()->field_count());
  for (int i = 0; int& leaf : leaves) leaf = by_root[schema.group_node()->field(i++).get()];
  return leaves;
}

parquet::ReaderProperties Properties() {
  parquet::ReaderProperties properties(arrow::system_memory_pool());
  // Without this, libparquet reads each column chunk whole.
  properties.enable_buffered_stream();
  properties.set_buffer_size(parquet::kDefaultPageHeaderSize);
  properties.set_page_checksum_verification(true);
  return properties;
}

class ParquetDecoder final : public FileDecoder {
 public:
  explicit ParquetDecoder(std::unique_ptr<InputFile> file)
      : footer_(ReadParquetFooter(*file)),
        leaves_(FirstLeaves(*footer_.metadata->schema())),
        input_(file.get()),
        file_(parquet::ParquetFileReader::Open(std::make_shared<ArrowInput>(std::move(file)), Properties(),
                                               footer_.metadata)) {}

  const FileSummary& summary() const override { return footer_.summary; }

  void Start(size_t block, int64_t first_row, std::span<const Route> routes) override {
    columns_.clear();
    rows_left_ = summary().blocks[block].rows - first_row;
    for (const Route& route : routes) StartColumn(static_cast<int>(block), first_row, route);
  }

  Step Decode(Step most) override {
    return BlamingDamage("data", [&] {
      // Few columns are large at once, so each may have more than an even share.
      const size_t column_bytes = most.bytes / std::clamp<size_t>(columns_.size(), 1, 4);
      Step step{.rows = most.rows};
      for (ColumnDecoder& column : columns_) step.rows = column.Offer(step.rows, column_bytes);
      for (ColumnDecoder& column : columns_) step.bytes += column.Take(step.rows);
      rows_left_ -= static_cast<int64_t>(step.rows);
      if (rows_left_ == 0) std::ranges::for_each(columns_, &ColumnDecoder::ExpectEnd);
      return step;
    });
  }

 private:
  void StartColumn(int group, int64_t first_row, const Route& route) {
    const parquet::schema::Node& field =
        *footer_.metadata->schema()->group_node()->field(static_cast<int>(route.column));
    int leaf = leaves_[route.column];
    const auto open = [&] { return OpenLeaf(group, leaf++, first_row); };
    BlamingDamage(first_row == 0 ? "footer" : "data", [&] {
      columns_.emplace_back(summary().schema.columns[route.column], LevelsOf(field), open, *route.out);
    });
  }

  ColumnDecoder::Chunk OpenLeaf(int group, int leaf, int64_t first_row) {
    const parquet::ColumnDescriptor* column = footer_.metadata->schema()->Column(leaf);
    std::unique_ptr<parquet::PageReader> pages = OpenPages(*input_, *footer_.metadata, group, leaf, Properties());
    if (!pages) pages = file_->RowGroup(group)->GetColumnPageReader(leaf);
    // Unless there are lists, a page has a value for each row, so those before the first row need not be read. Nor
    // may one with no values: libparquet takes it for the end of the chunk, though it writes such pages itself.
    const auto skipped = std::make_shared<int64_t>(first_row);
    pages->set_data_page_filter([skipped, flat = column->max_repetition_level() == 0](const auto& page) {
      if (page.num_values > (flat ? *skipped : 0)) return false;
      *skipped -= page.num_values;
      return true;
    });
    const auto reader = parquet::ColumnReader::Make(column, std::move(pages), arrow::system_memory_pool());
    if (first_row > 0) reader->HasNext();  // Goes to the first page that is wanted.
    return {reader, CalendarOf(*footer_.metadata, leaf), std::exchange(*skipped, 0)};
  }

  ParquetFooter footer_;
  std::vector<int> leaves_;
  InputFile* input_;  // Owned through file_.
  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::deque<ColumnDecoder> columns_;
  int64_t rows_left_ = 0;
};

}  // namespace

std::unique_ptr<FileDecoder> MakeParquetDecoder(std::unique_ptr<InputFile> file) {
  return std::make_unique<ParquetDecoder>(std::move(file));
}

}  // namespace penstock
