#include "format/text/text_file.h"

#include <mutex>

#include "core/read_ahead.h"
#include "format/common/text_input.h"

namespace penstock {
namespace {

// Plain UTF-8 is cut into blocks at rows. Only the rows before it can tell whether a line break is inside quotes, so
// each block's start is found by passing over the block before, which is several times quicker than decoding it.
class LineFile final : public TextFile {
 public:
  LineFile(InputFile& file, const std::string& path, TextDialect dialect, const FormatOptions& options)
      : TextFile(path, options.log),
        // Hive knows no such mark, and takes it for the start of a value.
        input_(file, path, dialect.encoding,
               dialect.spelling == Spelling::kHive ? ByteOrderMark::kText : ByteOrderMark::kSkipped) {
    dialect.encoding = input_.encoding();
    Guess(input_.Peek(file, input_.start()), {input_.start()}, dialect, options.schema);
    starts_ = {shape().first_row};
  }

  FileSummary Summary(InputFile& file) const override {
    FileSummary summary = input_.Summary(file, shape().columns, shape().row_bytes);
    summary.description = shape().dialect.header.value_or(false) ? "with a header" : "with no header";
    return summary;
  }

  std::unique_ptr<RowStream> OpenBlock(InputFile& file, size_t block) override {
    const TextPlace start = StartOf(file, block);
    return Rows(input_.Open(file, start.offset, StartOf(file, block + 1).offset), start);
  }

 private:
  TextPlace StartOf(InputFile& file, size_t block) {
    if (block == input_.blocks()) return {file.size()};
    const std::scoped_lock lock(mutex_);
    while (starts_.size() <= block) {
      WillRead(file, starts_.back().offset, input_.OffsetOf(starts_.size()) - starts_.back().offset);
      const std::unique_ptr<RowStream> rows = Rows(input_.Peek(file, starts_.back().offset), starts_.back());
      rows->SkipTo(input_.OffsetOf(starts_.size()));
      starts_.push_back(rows->place());
    }
    return starts_[block];
  }

  TextInput input_;
  std::mutex mutex_;
  std::vector<TextPlace> starts_;  // Of the first so many blocks.
};

}  // namespace

void TextFile::Guess(std::unique_ptr<ByteStream> text, TextPlace start, const TextDialect& dialect,
                     const std::optional<Schema>& schema) {
  Rereadable head(std::move(text));
  shape_ = GuessShape(head, start, dialect, schema);
  for (const std::string& warning : shape_.warnings) log_->Warn(path_ + ": " + warning);
  places_ = std::vector<SeenPlaces>(shape_.columns.schema.columns.size());
}

std::unique_ptr<RowStream> TextFile::Rows(std::unique_ptr<ByteStream> in, TextPlace start) const {
  return std::make_unique<RowStream>(std::move(in), start, shape_.dialect, shape_.width());
}

std::shared_ptr<TextFile> OpenTextFile(InputFile& file, const std::string& path, const FormatOptions& options) {
  return std::make_shared<LineFile>(file, path, MakeDialect(options), options);
}

}  // namespace penstock
