#include "format/text/text_file.h"

namespace penstock {

TextFile::TextFile(InputFile& file, std::string path, const TextDialect& dialect, const std::optional<Schema>& schema,
                   std::shared_ptr<ReadLog> log)
    : path_(std::move(path)),
      log_(std::move(log)),
      // Hive knows no such mark, and takes it for the start of a value.
      input_(file, path_, dialect.encoding,
             dialect.spelling == Spelling::kHive ? ByteOrderMark::kText : ByteOrderMark::kSkipped) {
  Rereadable head(input_.Peek(file, input_.start()));
  shape_ = GuessShape([&] { return head.Open(); }, {input_.start()}, dialect, schema);
  for (const std::string& warning : shape_.warnings) log_->Warn(path_ + ": " + warning);
  starts_ = {shape_.first_row};
}

FileSummary TextFile::Summary(InputFile& file) const {
  FileSummary summary = input_.Summary(file, shape_.columns, shape_.row_bytes);
  summary.description = shape_.dialect.header.value_or(false) ? "with a header" : "with no header";
  return summary;
}

std::unique_ptr<RowStream> TextFile::Rows(std::unique_ptr<ByteStream> in, TextPlace start) const {
  return std::make_unique<RowStream>(std::move(in), start, shape_.dialect, shape_.columns.schema.columns.size());
}

TextPlace TextFile::StartOf(InputFile& file, size_t block) {
  if (block == input_.blocks()) return {file.size()};
  const std::scoped_lock lock(mutex_);
  while (starts_.size() <= block) {
    const std::unique_ptr<RowStream> rows = Rows(input_.Peek(file, starts_.back().offset), starts_.back());
    rows->SkipTo(input_.OffsetOf(starts_.size()));
    starts_.push_back(rows->place());
  }
  return starts_[block];
}

std::unique_ptr<RowStream> TextFile::OpenBlock(InputFile& file, size_t block) {
  const TextPlace start = StartOf(file, block);
  return Rows(input_.Open(file, start.offset, StartOf(file, block + 1).offset), start);
}

}  // namespace penstock
