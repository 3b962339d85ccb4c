#include "format/text/sequence_file.h"

#include <mutex>

#include "core/read_ahead.h"
#include "format/common/text_input.h"
#include "format/text/sequence_lines.h"

namespace penstock {
namespace {

// A block is the records between the sync markers that follow two offsets, and a line is a record.
class SequenceFile final : public TextFile {
 public:
  SequenceFile(InputFile& file, const std::string& path, SequenceHeader header, const FormatOptions& options)
      : TextFile(path, options.log), header_(std::move(header)), dialect_(MakeDialect(options)) {
    const int64_t block_bytes = int64_t{header_.compression == Compression::kNone ? 8 : 2} << 20;
    step_ = std::max(block_bytes, header_.bytes + 1);
    blocks_ = std::max<int64_t>(1, (file.size() + step_ / 2) / step_);
    Guess(OpenSequenceLines(file, header_, dialect_, 0, file.size()), {}, DialectOfLines(dialect_), options.schema);
  }

  FileSummary Summary(InputFile& file) const override {
    const double ratio = UsualRatio(header_.compression);
    return EstimatedSummary(file, shape().columns, shape().row_bytes > 0 ? blocks_ : 0, shape().row_bytes / ratio,
                            ratio);
  }

  std::unique_ptr<RowStream> OpenBlock(InputFile& file, size_t block) override {
    const TextPlace start = block == 0 ? shape().first_row : TextPlace();
    return Rows(SkipBytes(Lines(file, block), start.offset), start);
  }

  int64_t LinesBefore(InputFile& file, size_t block) override {
    constexpr size_t kStepBytes = size_t{128} << 10;
    const std::scoped_lock lock(mutex_);
    for (Buffer text; lines_before_.size() <= block;) {
      const std::unique_ptr<ByteStream> lines = Lines(file, lines_before_.size() - 1);
      int64_t count = lines_before_.back();
      while (const size_t got = lines->Read({text.Room(kStepBytes), kStepBytes}))
        count += static_cast<int64_t>(CountByte({text.data(), got}, '\n'));
      lines_before_.push_back(count);
    }
    return lines_before_[block];
  }

 private:
  std::unique_ptr<ByteStream> Lines(InputFile& file, size_t block) const {
    const int64_t start = step_ * static_cast<int64_t>(block);
    const int64_t end = block + 1 == blocks_ ? file.size() : start + step_;
    WillRead(file, start, end - start);
    return OpenSequenceLines(file, header_, dialect_, start, end);
  }

  SequenceHeader header_;
  TextDialect dialect_;
  int64_t step_;
  size_t blocks_;
  std::mutex mutex_;
  std::vector<int64_t> lines_before_ = {0};
};

}  // namespace

std::shared_ptr<TextFile> OpenSequenceFile(InputFile& file, const std::string& path, FormatOptions options) {
  // Hive leaves an empty file for a bucket that has no rows.
  SequenceHeader header = file.size() == 0 ? SequenceHeader() : SequenceHeader::Read(file);
  if (const auto schema = header.metadata.extract("schema"); schema && !options.schema)
    options.schema = Schema::FromJson(schema.mapped());
  options.settings.merge(header.metadata);
  return std::make_shared<SequenceFile>(file, path, std::move(header), options);
}

}  // namespace penstock
