#include "format/text/text_file.h"

#include <array>
#include <cmath>

#include "format/common/file_names.h"

namespace penstock {
namespace {

constexpr int64_t kBlockBytes = int64_t{8} << 20;

std::string Head(ByteStream&& in, size_t most) {
  std::string head(most + 16, '\0');
  size_t size = 0;
  for (size_t got = 1; got > 0 && size < most; size += got) got = in.Read(std::span(head).subspan(size));
  head.resize(std::min(size, most));
  return head;
}

// The rest of a stream that cannot seek.
class Tail final : public ByteStream {
 public:
  Tail(std::unique_ptr<ByteStream> in, size_t skipped) : in_(std::move(in)), skipped_(skipped) {}

  size_t Read(std::span<char> into) override {
    while (true) {
      const size_t got = in_->Read(into);
      const size_t dropped = std::min(got, skipped_);
      skipped_ -= dropped;
      if (dropped > 0) std::memmove(into.data(), into.data() + dropped, got - dropped);
      if (got == 0 || got > dropped) return got - dropped;
    }
  }

 private:
  std::unique_ptr<ByteStream> in_;
  size_t skipped_;
};

}  // namespace

TextFile::TextFile(InputFile& file, std::string path, const TextDialect& dialect, const std::optional<Schema>& schema,
                   std::shared_ptr<ReadLog> log)
    : path_(std::move(path)), log_(std::move(log)), compression_(CompressionBySuffix(path_)), encoding_(kUtf8) {
  if (!KindOfFile(path_)) compression_ = CompressionByMagic(Head(FileRange(file, 0, file.size()), 16));
  if (file.size() == 0) compression_ = Compression::kNone;
  const std::string head = Head(std::move(*Open(file, 0)), 3);
  const bool marks = dialect.encoding == kUtf8 || dialect.encoding.starts_with("utf-16");
  encoding_ = marks && head.starts_with("\xFF\xFE")   ? "utf-16le"
              : marks && head.starts_with("\xFE\xFF") ? "utf-16be"
                                                      : dialect.encoding;
  // Hive knows no such mark, and takes it for the start of a value.
  const bool marked = dialect.spelling != Spelling::kHive && Head(std::move(*Open(file, 0)), 3) == kByteOrderMark;
  const TextPlace start{marked ? 3 : 0};
  shape_ = GuessShape([&] { return Open(file, start.offset); }, start, dialect, schema);
  for (const std::string& warning : shape_.warnings) log_->Warn(path_ + ": " + warning);
  starts_ = {shape_.first_row};
  if (shape_.row_bytes > 0)
    blocks_ = splits() ? std::max<int64_t>(1, (file.size() + kBlockBytes / 2) / kBlockBytes) : 1;
}

FileSummary TextFile::Summary(InputFile& file) const {
  constexpr double kUsualRatio = 4;
  FileSummary summary{shape_.columns};
  summary.counted = false;
  summary.fingerprint = std::hash<std::string>()(Head(FileRange(file, 0, file.size()), 4096)) ^ file.size();
  summary.description = shape_.dialect.header.value_or(false) ? "with a header" : "with no header";
  for (size_t block = 0; block < blocks_; ++block) {
    const double bytes = static_cast<double>(file.size()) / static_cast<double>(blocks_) *
                         (compression_ == Compression::kNone ? 1 : kUsualRatio);
    summary.blocks.push_back(
        {std::llround(std::ceil(bytes / shape_.row_bytes)), std::llround(bytes), int64_t{2} << 20});
    summary.rows += summary.blocks.back().rows;
  }
  return summary;
}

std::unique_ptr<ByteStream> TextFile::Open(InputFile& file, int64_t start) const {
  if (splits()) return std::make_unique<FileRange>(file, start, file.size());
  return std::make_unique<Tail>(
      DecodeText(Decompress(std::make_unique<FileRange>(file, 0, file.size()), compression_), encoding_), start);
}

std::unique_ptr<RowStream> TextFile::Rows(std::unique_ptr<ByteStream> in, TextPlace start) const {
  return std::make_unique<RowStream>(std::move(in), start, shape_.dialect, shape_.columns.schema.columns.size());
}

TextPlace TextFile::StartOf(InputFile& file, size_t block) {
  if (block == blocks_) return {file.size()};
  const std::scoped_lock lock(mutex_);
  while (starts_.size() <= block) {
    const std::unique_ptr<RowStream> rows = Rows(Open(file, starts_.back().offset), starts_.back());
    rows->SkipTo(file.size() / static_cast<int64_t>(blocks_) * std::ssize(starts_));
    starts_.push_back(rows->place());
  }
  return starts_[block];
}

std::unique_ptr<RowStream> TextFile::OpenBlock(InputFile& file, size_t block) {
  const TextPlace start = StartOf(file, block);
  if (!splits()) return Rows(Open(file, start.offset), start);
  return Rows(std::make_unique<FileRange>(file, start.offset, StartOf(file, block + 1).offset), start);
}

}  // namespace penstock
