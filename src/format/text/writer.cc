#include "format/text/writer.h"

namespace penstock {
namespace {

class DelimitedRowWriter final : public RowWriter {
 public:
  DelimitedRowWriter(const TextDialect& dialect, const std::vector<FieldEncoder>& fields, std::vector<size_t>* ends)
      : dialect_(&dialect), fields_(&fields), ends_(ends), next_special_(fields.size()) {
    null_.Room(dialect.null.size() + 1);  // Even an empty one must have data.
    null_.Append(dialect.null);
  }

  // Some rows at a time, each column's values are spelled in one tight loop, and then the rows are put together.
  void Write(const Batch& batch, Buffer& out) override {
    const size_t width = batch.columns.size();
    const size_t step = std::max<size_t>(16, 1024 / width);
    cells_.resize(step * width);
    const size_t separators = dialect_->delimiter.size() * width + dialect_->terminator.size();
    size_t room = batch.rows() * (width * (ValueSpeller::kMaxScalarBytes + null_.size()) + separators);
    for (size_t column = 0; column < width; ++column) {
      room += batch.columns[column]->bytes().size();
      if ((*fields_)[column].plain_strings()) FindSpecial(*batch.columns[column], column, 0);
    }
    for (size_t first = 0; first < batch.rows(); first += step) {
      const size_t end = std::min(first + step, batch.rows());
      char* spelled = spelled_.Room(step * width * ValueSpeller::kMaxScalarBytes);
      for (size_t column = 0; column < width; ++column)
        spelled = MakeCells(*batch.columns[column], column, first, end, spelled);
      JoinCells(batch, first, end, room, out);
    }
  }

 private:
  void FindSpecial(const Vector& strings, size_t column, size_t from) {
    next_special_[column] = from + FindAny(strings.bytes().view().substr(from), (*fields_)[column].special_bytes());
  }

  // A cell is its field's text, with padding after it; or has no data, if it needs the column's encoder.
  char* MakeCells(const Vector& values, size_t column, size_t first, size_t end, char* spelled) {
    const FieldEncoder& field = (*fields_)[column];
    const size_t width = fields_->size();
    const std::string_view null = null_.view();
    std::string_view* cell = &cells_[column];
    if (field.plain_scalars()) return field.speller().SpellScalars(values, first, end, null, spelled, cell, width);
    for (size_t row = first; row < end; ++row) {
      std::string_view text;
      if (field.plain_strings()) {
        const size_t text_end = values.offsets()[row + 1];
        text = values.StringAt(row);
        const bool special = text_end > next_special_[column];
        if (special) FindSpecial(values, column, text_end);
        if (special || text.empty() || text.size() == null.size() || (row == 0 && text.starts_with(kByteOrderMark)))
          text = {};
      }
      cell[(row - first) * width] = values.valid()[row] != 0 ? text : null;
    }
    return spelled;
  }

  // `room` is enough for all of the batch that is written as it is.
  void JoinCells(const Batch& batch, size_t first, size_t end, size_t room, Buffer& out) const {
    const size_t width = fields_->size();
    const std::string_view delimiter = dialect_->delimiter;
    const std::string_view terminator = dialect_->terminator;
    const char only = delimiter.front();
    const std::string_view* cell = cells_.data();
    char* to = out.Room(room);
    for (size_t row = first; row < end; ++row) {
      for (size_t column = 0; column < width; ++column) {
        const std::string_view text = *cell++;
        if (text.data() != nullptr) {
          CopyPadded(to, text.data(), text.size());
          to += text.size();
        } else {
          out.EndAt(to);
          (*fields_)[column].Encode(*batch.columns[column], row, out);
          to = out.Room(room);
        }
        *to = only;
        if (delimiter.size() > 1) std::ranges::copy(delimiter, to);
        to += delimiter.size();
      }
      to -= delimiter.size();
      Copy(to, terminator.data(), terminator.size());
      to += terminator.size();
      if (ends_ != nullptr) ends_->push_back(to - out.data());
    }
    out.EndAt(to);
  }

  const TextDialect* dialect_;
  const std::vector<FieldEncoder>* fields_;
  std::vector<size_t>* ends_;
  std::vector<size_t> next_special_;  // For each column, among the bytes of its strings.
  Buffer null_;
  Buffer spelled_;
  std::vector<std::string_view> cells_;  // Row by row.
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
