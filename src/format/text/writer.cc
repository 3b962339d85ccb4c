#include "format/text/writer.h"

#include <format>

#include "core/text.h"
#include "format/common/encoding.h"
#include "format/text/field_encoder.h"

namespace penstock {
namespace {

// Turns UTF-8 text into the dialect's encoding, in place.
void Recode(const TextDialect& dialect, Buffer& text) {
  if (dialect.encoding == kUtf8) return;
  Buffer encoded;
  const size_t taken = EncodeText(text.view(), dialect.encoding, encoded);
  if (taken < text.size()) {
    const size_t line = text.view().rfind('\n', taken) + 1;
    const size_t size = std::max(1, std::countl_one(static_cast<uint8_t>(text.data()[taken])));
    throw Error(ErrorKind::kData,
                std::format("{} has no character {}, as in the row {}", dialect.encoding,
                            Excerpt(text.view().substr(taken, size)), Excerpt(text.view().substr(line, 200))))
        .WithHint("UTF-8, the default, and UTF-16 have all");
  }
  text = std::move(encoded);
}

class TextLayout final : public Layout {
 public:
  TextLayout(const Schema& schema, TextDialect dialect) : dialect_(std::move(dialect)) {
    if (dialect_.encoding.starts_with("utf-16") && dialect_.spelling != Spelling::kHive) head_.Append(kByteOrderMark);
    for (size_t i = 0; i < schema.columns.size(); ++i) {
      fields_.emplace_back(dialect_, schema, i);
      if (!dialect_.header.value_or(false)) continue;

      fields_.back().EncodeText(schema.columns[i].name, head_);
      head_.Append(i + 1 < schema.columns.size() ? dialect_.delimiter : dialect_.terminator);
    }
    Recode(dialect_, head_);
  }

  const TextDialect& dialect() const { return dialect_; }
  const std::vector<FieldEncoder>& fields() const { return fields_; }
  std::string_view head() const { return head_.view(); }

  std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t working_bytes) const override;
  std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const override;

 private:
  TextDialect dialect_;
  std::vector<FieldEncoder> fields_;
  Buffer head_;
};

class TextBlock final : public BlockEncoder {
 public:
  explicit TextBlock(const TextLayout& layout) : layout_(&layout), dialect_(&layout.dialect()) {
    if (dialect_->compression != Compression::kNone && StreamsJoin(dialect_->compression))
      compressor_ = MakeCompressor(dialect_->compression);
  }

  void Add(const Batch& batch) override {
    rows_ += static_cast<int64_t>(batch.rows());
    if (!compressor_ && dialect_->encoding == kUtf8) return Write(batch, bytes_);
    Write(batch, text_);
    Recode(*dialect_, text_);
    if (compressor_) compressor_->Add(text_.view(), bytes_);
    if (!compressor_) bytes_.Append(text_.view());
    text_.Clear();
  }

  void Seal() override {
    if (compressor_) compressor_->End(bytes_);
  }

  int64_t rows() const override { return rows_; }
  size_t bytes() const override { return bytes_.size(); }
  // Text gains nothing from large blocks, and small ones stay in the processor's cache.
  size_t enough_bytes() const override { return size_t{1} << 20; }

  std::string_view view() const { return bytes_.view(); }
  void Clear() {
    bytes_.Clear();
    rows_ = 0;
  }

 private:
  struct Cursor {
    const Vector* values;
    const FieldEncoder* field;
    const std::string* separator;
    size_t next_special;  // Among the bytes of its strings.
  };

  static size_t FindSpecial(const Cursor& cursor, size_t from) {
    return from + FindAny(cursor.values->bytes().view().substr(from), cursor.field->special_bytes());
  }

  void Write(const Batch& batch, Buffer& out) {
    const std::string_view null = dialect_->null;
    const size_t rows = batch.rows();
    size_t room = 0;  // For all that is written as it is.
    cursors_.clear();
    for (const Vector* values : batch.columns) {
      const bool last = cursors_.size() + 1 == batch.columns.size();
      Cursor& cursor = cursors_.emplace_back(values, &layout_->fields()[cursors_.size()],
                                             last ? &dialect_->terminator : &dialect_->delimiter, 0);
      if (cursor.field->plain_strings()) cursor.next_special = FindSpecial(cursor, 0);
      room += values->bytes().size() + rows * (ValueSpeller::kMaxScalarBytes + null.size() + cursor.separator->size());
    }
    char* to = out.Room(room);

    for (size_t row = 0; row < rows; ++row) {
      for (Cursor& cursor : cursors_) {
        const Vector& values = *cursor.values;
        if (values.valid()[row] == 0) {
          to = std::ranges::copy(null, to).out;
        } else if (cursor.field->plain_scalars()) {
          to = cursor.field->speller().SpellScalar(values, row, to);
        } else if (const std::string_view text = cursor.field->plain_strings() ? values.StringAt(row) : "";
                   !text.empty() && text.size() != null.size() && values.offsets()[row + 1] <= cursor.next_special &&
                   (text.front() != kByteOrderMark.front() || row > 0)) {
          CopyPadded(to, text.data(), text.size());
          to += text.size();
        } else {
          out.EndAt(to);
          cursor.field->Encode(values, row, out);
          if (cursor.field->plain_strings() && cursor.next_special < values.offsets()[row + 1])
            cursor.next_special = FindSpecial(cursor, values.offsets()[row + 1]);
          to = out.Room(room);
        }
        *to = cursor.separator->front();
        if (cursor.separator->size() > 1) std::ranges::copy(*cursor.separator, to);
        to += cursor.separator->size();
      }
    }
    out.EndAt(to);
  }

  const TextLayout* layout_;
  const TextDialect* dialect_;
  std::unique_ptr<Compressor> compressor_;
  std::vector<Cursor> cursors_;
  Buffer text_;
  Buffer bytes_;
  int64_t rows_ = 0;
};

class TextFileEncoder final : public FileEncoder {
 public:
  TextFileEncoder(const TextLayout& layout, OutputStream& out) : out_(&out) {
    const Compression compression = layout.dialect().compression;
    if (compression == Compression::kNone) {
      Put(layout.head());
      return;
    }
    compressor_ = MakeCompressor(compression);
    compressor_->Add(layout.head(), compressed_);
    if (StreamsJoin(compression)) std::exchange(compressor_, nullptr)->End(compressed_);
    PutCompressed();
  }

  void Write(BlockEncoder& block) override {
    auto& text = static_cast<TextBlock&>(block);  // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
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

std::unique_ptr<BlockEncoder> TextLayout::MakeBlockEncoder(size_t /*working_bytes*/) const {
  return std::make_unique<TextBlock>(*this);
}

std::unique_ptr<FileEncoder> TextLayout::MakeFileEncoder(OutputStream& out) const {
  return std::make_unique<TextFileEncoder>(*this, out);
}

}  // namespace

std::unique_ptr<Layout> MakeTextLayout(const Schema& schema, const TextDialect& dialect) {
  return std::make_unique<TextLayout>(schema, dialect);
}

}  // namespace penstock
