#include "format/text/writer.h"

namespace penstock {
namespace {

class DelimitedRowWriter final : public RowWriter {
 public:
  DelimitedRowWriter(const TextDialect& dialect, const std::vector<FieldEncoder>& fields, std::vector<size_t>* ends)
      : dialect_(&dialect), fields_(&fields), ends_(ends) {}

  void Write(const Batch& batch, Buffer& out) override {
    const std::string_view null = dialect_->null;
    const size_t rows = batch.rows();
    size_t room = 0;  // For all that is written as it is.
    cursors_.clear();
    for (const Vector* values : batch.columns) {
      const bool last = cursors_.size() + 1 == batch.columns.size();
      Cursor& cursor = cursors_.emplace_back(values, &(*fields_)[cursors_.size()],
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
      if (ends_ != nullptr) ends_->push_back(to - out.data());
    }
    out.EndAt(to);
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

  const TextDialect* dialect_;
  const std::vector<FieldEncoder>* fields_;
  std::vector<size_t>* ends_;
  std::vector<Cursor> cursors_;
};

class DelimitedLayout final : public TextLayout {
 public:
  DelimitedLayout(const Schema& schema, TextDialect dialect)
      : TextLayout(dialect.compression, dialect.encoding),
        dialect_(std::move(dialect)),
        fields_(MakeFieldEncoders(dialect_, schema)) {
    Buffer head;
    if (dialect_.encoding.starts_with("utf-16") && dialect_.spelling != Spelling::kHive) head.Append(kByteOrderMark);
    for (size_t i = 0; dialect_.header.value_or(false) && i < fields_.size(); ++i) {
      fields_[i].EncodeText(schema.columns[i].name, head);
      head.Append(i + 1 < schema.columns.size() ? dialect_.delimiter : dialect_.terminator);
    }
    SetHead(head.view());
  }

 private:
  std::unique_ptr<RowWriter> MakeRowWriter() const override { return penstock::MakeRowWriter(dialect_, fields_); }

  TextDialect dialect_;
  std::vector<FieldEncoder> fields_;
};

}  // namespace

std::unique_ptr<Layout> MakeTextLayout(const Schema& schema, const TextDialect& dialect) {
  return std::make_unique<DelimitedLayout>(schema, dialect);
}

std::vector<FieldEncoder> MakeFieldEncoders(const TextDialect& dialect, const Schema& schema) {
  std::vector<FieldEncoder> fields;
  fields.reserve(schema.columns.size());
  for (size_t i = 0; i < schema.columns.size(); ++i) fields.emplace_back(dialect, schema, i);
  return fields;
}

std::unique_ptr<RowWriter> MakeRowWriter(const TextDialect& dialect, const std::vector<FieldEncoder>& fields,
                                         std::vector<size_t>* ends) {
  return std::make_unique<DelimitedRowWriter>(dialect, fields, ends);
}

}  // namespace penstock
