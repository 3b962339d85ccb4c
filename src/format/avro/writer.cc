#include "format/avro/writer.h"

#include "core/text.h"
#include "format/avro/codec.h"
#include "format/avro/header.h"
#include "format/avro/row_encoder.h"
#include "format/avro/schema_writer.h"
#include "format/avro/wire.h"

namespace penstock {
namespace {

// The files of one layout share a marker, so that a block can be made before its file is known.
struct AvroShape {
  Schema schema;
  Compression compression;
  AvroCompat compat;
  AvroHeader header;
};

// Makes a run of Avro's blocks, each small enough to stay in the processor's cache.
class AvroBlockEncoder final : public BlockEncoder {
 public:
  explicit AvroBlockEncoder(const AvroShape& shape) : shape_(&shape), codec_(shape.compression) {}

  void Add(const Batch& batch) override {
    constexpr size_t kBlockBytes = size_t{64} << 10;
    EncodeAvroRows(shape_->schema, shape_->compat, batch, open_);
    open_rows_ += static_cast<int64_t>(batch.rows());
    rows_ += static_cast<int64_t>(batch.rows());
    if (open_.size() >= kBlockBytes) Seal();
  }

  void Seal() override {
    if (open_rows_ == 0) return;
    if (open_.size() > kMaxAvroRowBytes) {
      throw Error(ErrorKind::kData, "a row is too large for an Avro block of " + FormatBytes(kMaxAvroRowBytes))
          .WithHint("write it with --format parquet");
    }
    std::string_view data = open_.view();
    if (shape_->compression != Compression::kNone) {
      compressed_.Clear();
      codec_.Compress(data, compressed_);
      data = compressed_.view();
    }
    AvroBlockHead{std::exchange(open_rows_, 0), std::ssize(data)}.Write(blocks_);
    blocks_.Append(data);
    blocks_.Append(shape_->header.marker);
    open_.Clear();
  }

  int64_t rows() const override { return rows_; }
  size_t bytes() const override { return blocks_.size() + open_.size(); }

  std::string_view view() const { return blocks_.view(); }
  void Clear() {
    blocks_.Clear();
    rows_ = 0;
  }

 private:
  const AvroShape* shape_;
  AvroCodec codec_;
  Buffer open_;
  int64_t open_rows_ = 0;
  Buffer compressed_;
  Buffer blocks_;
  int64_t rows_ = 0;
};

class AvroFileEncoder final : public FileEncoder {
 public:
  AvroFileEncoder(const AvroHeader& header, OutputStream& out) : out_(&out) {
    Buffer bytes;
    header.Write(bytes);
    Append(bytes.view());
  }

  void Write(BlockEncoder& block) override {
    auto& encoded = dynamic_cast<AvroBlockEncoder&>(block);
    Append(encoded.view());
    encoded.Clear();
    out_->Rest();
  }

  void Finish() override { out_->Rest(); }

  int64_t bytes_written() const override { return written_; }
  int64_t BytesWith(const BlockEncoder& block) const override { return written_ + static_cast<int64_t>(block.bytes()); }
  size_t bytes_held() const override { return 0; }

 private:
  void Append(std::string_view bytes) {
    out_->Append(bytes);
    written_ += std::ssize(bytes);
  }

  OutputStream* out_;
  int64_t written_ = 0;
};

class AvroLayout final : public Layout {
 public:
  explicit AvroLayout(AvroShape shape) : shape_(std::move(shape)) {}

  std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t /*working_bytes*/) const override {
    return std::make_unique<AvroBlockEncoder>(shape_);
  }

  std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const override {
    return std::make_unique<AvroFileEncoder>(shape_.header, out);
  }

 private:
  AvroShape shape_;
};

}  // namespace

std::unique_ptr<Layout> MakeAvroLayout(const Schema& schema, Compression compression, AvroCompat compat) {
  const std::string marker = FromHex(RandomHex(2 * kAvroMarkerBytes)).value();
  AvroHeader header{{{kAvroSchemaKey, ToAvroSchema(schema, compat)},
                     {kAvroCodecKey, std::string(AvroCodecName(compression))},
                     {kAvroOwnSchemaKey, schema.ToJson()},
                     {kAvroOwnMarkerKey, ToHex(marker)},
                     // Without these, Hive would move times to its own zone and old dates to another calendar.
                     {kHiveZoneKey, "UTC"},
                     {kHiveProlepticKey, "true"}},
                    marker};
  return std::make_unique<AvroLayout>(AvroShape{schema, compression, compat, std::move(header)});
}

}  // namespace penstock
