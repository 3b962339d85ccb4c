#include "format/common/text_input.h"

#include <cmath>

#include "core/read_ahead.h"
#include "format/common/file_names.h"

namespace penstock {

TextInput::TextInput(InputFile& file, const std::string& path, const std::string& encoding, ByteOrderMark mark)
    : size_(file.size()), compression_(CompressionBySuffix(path)), encoding_(kUtf8) {
  constexpr int64_t kBlockBytes = int64_t{8} << 20;
  std::string head = ReadHead(FileRange(file, 0, size_), 16);
  if (!KindOfFile(path)) compression_ = CompressionByMagic(head);
  if (size_ == 0) compression_ = Compression::kNone;
  if (compression_ != Compression::kNone) head = ReadHead(std::move(*Peek(file, 0)), 16);
  const bool unicode = encoding == kUtf8 || encoding.starts_with("utf-16");
  const bool little = unicode && head.starts_with("\xFF\xFE");
  const bool big = unicode && head.starts_with("\xFE\xFF");
  encoding_ = little ? "utf-16le" : big ? "utf-16be" : encoding;
  if (!unicode) head = ReadHead(std::move(*Peek(file, 0)), kByteOrderMark.size());
  if (mark == ByteOrderMark::kSkipped && (little || big || head.starts_with(kByteOrderMark)))
    start_ = kByteOrderMark.size();
  if (seeks()) blocks_ = std::max<int64_t>(1, (size_ + kBlockBytes / 2) / kBlockBytes);
}

int64_t TextInput::OffsetOf(size_t block) const {
  if (block == blocks_) return size_;
  return std::max(start_, size_ / static_cast<int64_t>(blocks_) * static_cast<int64_t>(block));
}

FileSummary TextInput::Summary(InputFile& file, const FileColumns& columns, double row_bytes) const {
  const double ratio = UsualRatio(compression_);
  return EstimatedSummary(file, columns, row_bytes > 0 ? blocks_ : 0, row_bytes / ratio, ratio);
}

std::unique_ptr<ByteStream> TextInput::Peek(InputFile& file, int64_t start) const {
  if (seeks()) return std::make_unique<FileRange>(file, start, size_);
  return SkipBytes(DecodeText(Decompress(std::make_unique<FileRange>(file, 0, size_), compression_), encoding_), start);
}

std::unique_ptr<ByteStream> TextInput::Open(InputFile& file, int64_t start, int64_t end) const {
  constexpr int64_t kWorthAThread = 64 << 10;
  if (seeks()) {
    WillRead(file, start, std::min(end, size_) - start);
    return std::make_unique<FileRange>(file, start, std::min(end, size_));
  }
  WillRead(file, 0, size_);
  return size_ < kWorthAThread ? Peek(file, start) : ReadAhead(Peek(file, start));
}

FileSummary EstimatedSummary(InputFile& file, const FileColumns& columns, size_t blocks, double row_bytes,
                             double ratio) {
  FileSummary summary{columns};
  summary.counted = false;
  summary.fingerprint = std::hash<std::string>()(ReadHead(FileRange(file, 0, file.size()), 4096)) ^ file.size();
  for (size_t block = 0; block < blocks; ++block) {
    const double bytes = static_cast<double>(file.size()) / static_cast<double>(blocks);
    summary.blocks.push_back(
        {std::llround(std::ceil(bytes / row_bytes)), std::llround(bytes * ratio), int64_t{2} << 20});
    summary.rows += summary.blocks.back().rows;
  }
  return summary;
}

}  // namespace penstock
