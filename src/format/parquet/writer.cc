#include "format/parquet/writer.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "core/error.h"
#include "format/parquet/column_encoder.h"
#include "format/parquet/types.h"

namespace penstock {
namespace {

template <class T>
T ValueOrThrow(arrow::Result<T> result) {
  if (!result.ok()) throw Error(ErrorKind::kIo, result.status().ToString());
  return std::move(result).ValueUnsafe();
}

std::shared_ptr<arrow::Buffer> Borrow(std::string_view bytes) { return std::make_shared<arrow::Buffer>(bytes); }

// Lets libparquet write to one of our streams, gathering its many small writes.
class GatheringStream final : public arrow::io::OutputStream {
 public:
  explicit GatheringStream(penstock::OutputStream& out) : out_(&out) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    constexpr size_t kGatherBytes = size_t{256} << 10;
    const std::string_view bytes(static_cast<const char*>(data), size);
    if (gathered_.size() + bytes.size() > kGatherBytes) Drain();
    if (bytes.size() > kGatherBytes) {
      out_->Append(bytes);
    } else {
      gathered_.Append(bytes);
    }
    position_ += size;
    return arrow::Status::OK();
  }

  void Rest() {
    Drain();
    gathered_ = Buffer();
    out_->Rest();
  }

  int64_t position() const { return position_; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  void Drain() {
    if (!gathered_.empty()) out_->Append(gathered_.view());
    gathered_.Clear();
  }

  penstock::OutputStream* out_;
  Buffer gathered_;
  int64_t position_ = 0;
};

struct FileShape {
  std::vector<LeafPath> leaves;
  arrow::Compression::type codec = arrow::Compression::SNAPPY;
  ParquetCompat compat = ParquetCompat::kCurrent;
  parquet::SchemaDescriptor descriptor;
  std::shared_ptr<parquet::WriterProperties> properties;
  std::shared_ptr<const arrow::KeyValueMetadata> footer_values;
};

class RowGroupEncoder final : public BlockEncoder {
 public:
  RowGroupEncoder(const FileShape& shape, size_t working_bytes) : codec_(parquet::GetCodec(shape.codec)) {
    arena_.compress = [this](std::string_view page, Buffer& out) { Compress(page, out); };
    // A column's share holds its open page, its dictionary and the dictionary's hash table, which is several times
    // the dictionary's size.
    const size_t share = working_bytes / shape.leaves.size();
    const size_t page_bytes = std::clamp<size_t>(share / 4, 4 << 10, 1 << 20);
    const PageLimits limits{.levels = std::min<size_t>(page_bytes / 2, 32768), .bytes = page_bytes};
    for (const LeafPath& path : shape.leaves) {
      LeafPlan leaf = PlanLeaf(path.type, shape.compat);
      leaf.max_dictionary_bytes = std::clamp<size_t>(share / 4, 4 << 10, 1 << 20);
      columns_.emplace_back(leaf, path, limits, arena_);
    }
  }

  void Add(const Batch& batch) override {
    open_bytes_ = 0;
    for (ColumnEncoder& column : columns_) {
      column.Add(batch);
      open_bytes_ += column.open_bytes();
    }
    rows_ += static_cast<int64_t>(batch.rows());
  }

  void Seal() override {
    open_bytes_ = 0;
    for (ColumnEncoder& column : columns_)
      open_bytes_ += chunks_.emplace_back(column.EndChunk()).summary.dictionary.size();
  }

  int64_t rows() const override { return rows_; }
  size_t bytes() const override { return arena_.pages.size() + open_bytes_; }

  const std::vector<EncodedChunk>& chunks() const { return chunks_; }
  std::string_view BytesOf(const EncodedPage& page) const {
    return arena_.pages.view().substr(page.offset, page.bytes);
  }

  void Clear() {
    chunks_.clear();
    arena_.pages.Clear();
    open_bytes_ = 0;
    rows_ = 0;
  }

 private:
  void Compress(std::string_view page, Buffer& out) const {
    if (!codec_) return out.Append(page);
    const auto* input = reinterpret_cast<const uint8_t*>(page.data());
    const int64_t room = codec_->MaxCompressedLen(std::ssize(page), input);
    char* at = out.Room(room);
    out.EndAt(at + ValueOrThrow(codec_->Compress(std::ssize(page), input, room, reinterpret_cast<uint8_t*>(at))));
  }

  std::unique_ptr<arrow::util::Codec> codec_;
  PageArena arena_;
  std::vector<ColumnEncoder> columns_;
  std::vector<EncodedChunk> chunks_;
  size_t open_bytes_ = 0;
  int64_t rows_ = 0;
};

parquet::EncodedStatistics StatisticsOf(const EncodedChunk& chunk, const parquet::ColumnDescriptor& column) {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(chunk.null_count);
  statistics.set_is_signed(column.sort_order() == parquet::SortOrder::SIGNED);
  if (const std::optional<ChunkBounds>& bounds = chunk.summary.bounds) {
    statistics.set_min(bounds->min).set_max(bounds->max);
    statistics.is_min_value_exact = bounds->exact;
    statistics.is_max_value_exact = bounds->exact;
  }
  return statistics;
}

class ParquetFileEncoder final : public FileEncoder {
 public:
  ParquetFileEncoder(const FileShape& shape, OutputStream& out)
      : shape_(&shape),
        out_(std::make_shared<GatheringStream>(out)),
        footer_(parquet::FileMetaDataBuilder::Make(&shape.descriptor, shape.properties)) {
    PARQUET_THROW_NOT_OK(out_->Write(parquet::kParquetMagic, sizeof parquet::kParquetMagic));
  }

  void Write(BlockEncoder& block) override {
    auto& encoded = dynamic_cast<RowGroupEncoder&>(block);
    parquet::RowGroupMetaDataBuilder* group = footer_->AppendRowGroup();
    int64_t uncompressed_bytes = 0;
    for (const EncodedChunk& chunk : encoded.chunks()) {
      uncompressed_bytes += WriteChunk(encoded, chunk, *group->NextColumnChunk());
    }
    group->set_num_rows(encoded.rows());
    group->Finish(uncompressed_bytes);
    chunks_written_ += encoded.chunks().size();
    encoded.Clear();
    out_->Rest();
  }

  void Finish() override {
    parquet::WriteFileMetaData(*footer_->Finish(shape_->footer_values), out_.get());
    out_->Rest();
  }

  int64_t bytes_written() const override { return out_->position(); }

  int64_t BytesWith(const BlockEncoder& block) const override {
    constexpr size_t kFooterBytesPerChunk = 300;
    const size_t chunks = chunks_written_ + 2 * shape_->leaves.size();  // The schema counts as a row group.
    return bytes_written() + static_cast<int64_t>(block.bytes() + block.bytes() / 100 + chunks * kFooterBytesPerChunk);
  }

  size_t bytes_held() const override {
    constexpr size_t kBytesPerChunk = 1500;  // libparquet's record of a chunk, with its statistics.
    return chunks_written_ * kBytesPerChunk;
  }

 private:
  int64_t WriteChunk(const RowGroupEncoder& group, const EncodedChunk& chunk,
                     parquet::ColumnChunkMetaDataBuilder& metadata) const {
    using parquet::Encoding;
    const auto pages = parquet::PageWriter::Open(out_, shape_->codec, &metadata);
    const ChunkSummary& summary = chunk.summary;
    const bool has_dictionary = summary.dictionary_size > 0;
    int64_t bytes = 0;
    if (has_dictionary) {
      const auto encoding = shape_->compat == ParquetCompat::kHive ? Encoding::PLAIN_DICTIONARY : Encoding::PLAIN;
      bytes += pages->WriteDictionaryPage({Borrow(summary.dictionary.view()), summary.dictionary_size, encoding});
    }
    for (const EncodedPage& page : chunk.pages) {
      bytes += pages->WriteDataPage(parquet::DataPageV1(Borrow(group.BytesOf(page)), page.levels,
                                                        static_cast<Encoding::type>(page.encoding), Encoding::RLE,
                                                        Encoding::RLE, static_cast<int64_t>(page.uncompressed_bytes)));
    }
    metadata.SetStatistics(StatisticsOf(chunk, *metadata.descr()));
    pages->Close(has_dictionary, has_dictionary && chunk.pages.back().encoding != chunk.pages.front().encoding);
    return bytes;
  }

  const FileShape* shape_;
  std::shared_ptr<GatheringStream> out_;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  size_t chunks_written_ = 0;
};

class ParquetLayout final : public Layout {
 public:
  ParquetLayout(const Schema& schema, arrow::Compression::type codec, ParquetCompat compat) {
    shape_.leaves = LeafPaths(schema);
    shape_.codec = codec;
    shape_.compat = compat;
    shape_.descriptor.Init(ToParquetSchema(schema, compat));
    const auto version =
        compat == ParquetCompat::kHive ? parquet::ParquetVersion::PARQUET_1_0 : parquet::ParquetVersion::PARQUET_2_6;
    // Readers parse this form of name, and distrust the statistics of a file whose writer they cannot parse.
    shape_.properties = parquet::WriterProperties::Builder()
                            .compression(codec)
                            ->version(version)
                            ->created_by("penstock version " PENSTOCK_VERSION " (build release)")
                            ->build();
    shape_.footer_values = arrow::key_value_metadata({kParquetSchemaKey}, {schema.ToJson()});
  }

  std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t working_bytes) const override {
    return std::make_unique<RowGroupEncoder>(shape_, working_bytes);
  }

  std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const override {
    return std::make_unique<ParquetFileEncoder>(shape_, out);
  }

 private:
  FileShape shape_;
};

}  // namespace

std::unique_ptr<Layout> MakeParquetLayout(const Schema& schema, arrow::Compression::type codec, ParquetCompat compat) {
  return std::make_unique<ParquetLayout>(schema, codec, compat);
}

}  // namespace penstock
