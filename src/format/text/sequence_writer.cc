#include "core/text.h"
#include "format/text/sequence_file.h"
#include "format/text/sequence_header.h"
#include "format/text/writer.h"

namespace penstock {
namespace {

constexpr std::string_view kEmptyKey("\0\0\0\0", 4);

class SequenceBlock final : public BytesBlock {
 public:
  SequenceBlock(const SequenceHeader& header, const TextDialect& dialect, const std::vector<FieldEncoder>& fields)
      : header_(&header), dialect_(&dialect), writer_(MakeRowWriter(dialect, fields, &ends_)) {
    if (header.compression != Compression::kNone) compressor_ = MakeCompressor(header.compression);
  }

  void Add(const Batch& batch) override {
    constexpr size_t kBlockBytes = size_t{512} << 10;
    text_.Clear();
    ends_.clear();
    writer_->Write(batch, text_);
    Buffer& out = Extend(batch.rows());
    if (!header_->by_block && !ends_.empty()) AppendSync(out);
    for (size_t start = 0; const size_t end : ends_) {
      const std::string_view row = Encoded(text_.view().substr(start, end - start - dialect_->terminator.size()));
      if (header_->by_block) Gather(row);
      if (!header_->by_block) AppendRecord(row, out);
      start = end;
    }
    if (values_.size() >= kBlockBytes) Seal();
  }

  void Seal() override {
    if (gathered_ == 0) return;
    Buffer& out = Extend(0);
    AppendSync(out);
    AppendLength(gathered_, out);
    AppendText(Compressed(std::string(gathered_, kEmptyKey.size())), out);
    AppendText(Compressed(std::string(gathered_ * kEmptyKey.size(), '\0')), out);
    AppendText(Compressed(lengths_.view()), out);
    AppendText(Compressed(values_.view()), out);
    gathered_ = 0;
    lengths_.Clear();
    values_.Clear();
  }

  size_t bytes() const override { return BytesBlock::bytes() + lengths_.size() + values_.size(); }

 private:
  std::string_view Encoded(std::string_view row) {
    if (dialect_->encoding == kUtf8) return row;
    encoded_.Clear();
    encoded_.Append(row);
    Recode(dialect_->encoding, encoded_);
    return encoded_.view();
  }

  std::string_view Compressed(std::string_view bytes) {
    if (!compressor_) return bytes;
    compressed_.Clear();
    compressor_->Add(bytes, compressed_);
    compressor_->End(compressed_);
    return compressed_.view();
  }

  void AppendSync(Buffer& out) const {
    out.Append(kSyncEscape);
    out.Append(header_->sync);
  }

  void AppendRecord(std::string_view row, Buffer& out) {
    AppendText(row, values_);
    const std::string_view value = Compressed(values_.view());
    AppendInt(kEmptyKey.size() + value.size(), out);
    AppendInt(kEmptyKey.size(), out);
    out.Append(kEmptyKey);
    out.Append(value);
    values_.Clear();
  }

  void Gather(std::string_view row) {
    const size_t start = values_.size();
    AppendText(row, values_);
    AppendLength(values_.size() - start, lengths_);
    ++gathered_;
  }

  const SequenceHeader* header_;
  const TextDialect* dialect_;
  std::vector<size_t> ends_;
  std::unique_ptr<RowWriter> writer_;
  std::unique_ptr<Compressor> compressor_;
  Buffer text_;
  Buffer encoded_;
  Buffer compressed_;
  size_t gathered_ = 0;
  Buffer lengths_;
  Buffer values_;
};

class SequenceLayout final : public Layout {
 public:
  SequenceLayout(const Schema& schema, TextDialect dialect)
      : dialect_(std::move(dialect)),
        fields_(MakeFieldEncoders(dialect_, schema)),
        header_{.compression = dialect_.compression,
                .by_block = dialect_.compression != Compression::kNone && !dialect_.compress_records,
                .metadata = SettingsOf(dialect_),
                .sync = FromHex(RandomHex(2 * kSyncBytes)).value()} {
    if (dialect_.header.value_or(false)) throw Error(ErrorKind::kUsage, "penstock writes no header in a SequenceFile");
    header_.metadata["schema"] = schema.ToJson();
    header_.Write(head_);
  }

  std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t /*working_bytes*/) const override {
    return std::make_unique<SequenceBlock>(header_, dialect_, fields_);
  }

  std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const override {
    return MakeBytesFileEncoder(out, head_.view(), Compression::kNone);
  }

 private:
  TextDialect dialect_;
  std::vector<FieldEncoder> fields_;
  SequenceHeader header_;
  Buffer head_;
};

}  // namespace

std::unique_ptr<Layout> MakeSequenceLayout(const Schema& schema, const TextDialect& dialect) {
  return std::make_unique<SequenceLayout>(schema, dialect);
}

}  // namespace penstock
