#include "format/common/text_output.h"

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

class TextBlock final : public BytesBlock {
 public:
  TextBlock(std::unique_ptr<RowWriter> writer, Compression compression, const std::string& encoding)
      : writer_(std::move(writer)), encoding_(&encoding) {
    if (compression != Compression::kNone && StreamsJoin(compression)) compressor_ = MakeCompressor(compression);
  }

  void Add(const Batch& batch) override {
    Buffer& out = Extend(batch.rows());
    if (!compressor_ && *encoding_ == kUtf8) return writer_->Write(batch, out);
    writer_->Write(batch, text_);
    Recode(*encoding_, text_);
    if (compressor_) compressor_->Add(text_.view(), out);
    if (!compressor_) out.Append(text_.view());
    text_.Clear();
  }

  void Seal() override {
    if (compressor_) compressor_->End(Extend(0));
  }

 private:
  std::unique_ptr<RowWriter> writer_;
  const std::string* encoding_;
  std::unique_ptr<Compressor> compressor_;
  Buffer text_;
};

class BytesFileEncoder final : public FileEncoder {
 public:
  BytesFileEncoder(OutputStream& out, std::string_view head, Compression compression) : out_(&out) {
    if (compression == Compression::kNone) {
      Put(head);
      return;
    }
    compressor_ = MakeCompressor(compression);
    compressor_->Add(head, compressed_);
    if (StreamsJoin(compression)) std::exchange(compressor_, nullptr)->End(compressed_);
    PutCompressed();
  }

  void Write(BlockEncoder& block) override {
    auto& text = static_cast<BytesBlock&>(block);  // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
    if (compressor_) compressor_->Add(text.view(), compressed_);
    if (compressor_) PutCompressed();
    if (!compressor_) Put(text.view());
    out_->Rest();
    text.Clear();
  }

  void Finish() override {
    if (compressor_) compressor_->End(compressed_);
    PutCompressed();
    out_->Rest();
  }

  int64_t bytes_written() const override { return written_; }
  int64_t BytesWith(const BlockEncoder& block) const override { return written_ + static_cast<int64_t>(block.bytes()); }
  // Only zlib keeps any, and closing the file early would cost more than those 256 KiB.
  size_t bytes_held() const override { return 0; }

 private:
  void Put(std::string_view bytes) {
    if (!bytes.empty()) out_->Append(bytes);
    written_ += std::ssize(bytes);
  }
  void PutCompressed() {
    Put(compressed_.view());
    compressed_ = {};
  }

  OutputStream* out_;
  std::unique_ptr<Compressor> compressor_;  // Set if the whole file is one stream.
  Buffer compressed_;
  int64_t written_ = 0;
};

}  // namespace

void Recode(const std::string& encoding, Buffer& text) {
  if (encoding == kUtf8) return;
  Buffer encoded;
  const size_t taken = EncodeText(text.view(), encoding, encoded);
  if (taken < text.size()) {
    const size_t line = text.view().rfind('\n', taken) + 1;
    const size_t size = std::max(1, std::countl_one(static_cast<uint8_t>(text.data()[taken])));
    throw Error(ErrorKind::kData,
                Formatted("{} has no character {}, as in the row {}", encoding,
                          Excerpt(text.view().substr(taken, size)), Excerpt(text.view().substr(line, 200))))
        .WithHint("UTF-8, the default, and UTF-16 have all");
  }
  text = std::move(encoded);
}

void TextLayout::SetHead(std::string_view utf8) {
  head_.Clear();
  head_.Append(utf8);
  Recode(encoding_, head_);
}

std::unique_ptr<BlockEncoder> TextLayout::MakeBlockEncoder(size_t /*working_bytes*/) const {
  return std::make_unique<TextBlock>(MakeRowWriter(), compression_, encoding_);
}

std::unique_ptr<FileEncoder> TextLayout::MakeFileEncoder(OutputStream& out) const {
  return MakeBytesFileEncoder(out, head_.view(), compression_);
}

std::unique_ptr<FileEncoder> MakeBytesFileEncoder(OutputStream& out, std::string_view head, Compression compression) {
  return std::make_unique<BytesFileEncoder>(out, head, compression);
}

}  // namespace penstock
