#include "format/bcp/bcp_file.h"

#include <algorithm>

#include "core/read_ahead.h"
#include "format/bcp/native_value.h"
#include "format/common/text_input.h"

namespace penstock {
namespace {

constexpr size_t kRowsAtOnce = 1024;

// Takes the precision and the scale from the first value, if there is one. A later one may still widen the column.
void SizeDecimal(TsqlType type, CellColumn cells, Column& column) {
  for (size_t row = 0; row < cells.rows; ++row) {
    const auto value = cells[row].is_null() ? std::nullopt : NativeDecimal::Read(cells.text + cells[row].start);
    if (!value) continue;
    type.precision = value->precision;
    type.scale = value->scale;
    column.type = type.ours();
    column.source_type = type.ToString();
    column.typing = Typing::kHinted;
    return;
  }
}

}  // namespace

BcpFile::BcpFile(InputFile& file, std::string path, std::shared_ptr<const BcpReading> reading)
    : path_(std::move(path)),
      reading_(std::move(reading)),
      // Only by its name, since a native value may look like any mark.
      compression_(file.size() == 0 ? Compression::kNone : CompressionBySuffix(path_)),
      schema_(reading_->record.schema) {
  constexpr int64_t kBlockBytes = int64_t{8} << 20;
  starts_ = {{SkipByteOrderMark(file)}};
  Sample(file);
  if (compression_ == Compression::kNone) blocks_ = std::max<int64_t>(1, (file.size() + kBlockBytes / 2) / kBlockBytes);
}

int64_t BcpFile::SkipByteOrderMark(InputFile& file) const {
  const BcpField& first = reading_->record.fields.front();
  if (first.form == FieldForm::kNative || first.prefix_bytes > 0) return 0;
  const std::string_view mark = first.form == FieldForm::kWide ? "\xFF\xFE" : kByteOrderMark;
  return ReadHead(std::move(*OpenBytes(file, 0)), mark.size()) == mark ? std::ssize(mark) : 0;
}

void BcpFile::Sample(InputFile& file) {
  constexpr int64_t kMostBytes = int64_t{4} << 20;
  const BcpRecord& record = reading_->record;
  const std::unique_ptr<RecordStream> rows = OpenRows(file, starts_.front(), INT64_MAX);
  if (reading_->header) starts_.front() = rows->PlaceOf(rows->Read(1));
  const RecordPlace start = starts_.front();
  for (bool unsized = true; unsized;) {
    const size_t count = rows->Read(kRowsAtOnce);
    if (count == 0) return;
    const RecordPlace end = rows->PlaceOf(count);
    row_bytes_ = static_cast<double>(end.offset - start.offset) / static_cast<double>(end.row - start.row);
    unsized = false;
    for (size_t i = 0; Column& column : schema_.columns) {
      const size_t field = record.sources[i++];
      if (!record.fields[field].is_unsized_decimal() || column.typing != Typing::kUnknown) continue;
      SizeDecimal(record.fields[field].type, rows->Cells(field, 0, count), column);
      unsized |= column.typing == Typing::kUnknown && end.offset < kMostBytes;
    }
  }
}

FileSummary BcpFile::Summary(InputFile& file) const {
  const double ratio = UsualRatio(compression_);
  return EstimatedSummary(file, {.schema = schema_, .own = true}, row_bytes_ > 0 ? blocks_ : 0, row_bytes_ / ratio,
                          ratio);
}

std::unique_ptr<ByteStream> BcpFile::OpenBytes(InputFile& file, int64_t start) const {
  if (compression_ == Compression::kNone) return std::make_unique<FileRange>(file, start, file.size());
  return SkipBytes(Decompress(std::make_unique<FileRange>(file, 0, file.size()), compression_), start);
}

std::unique_ptr<RecordStream> BcpFile::OpenRows(InputFile& file, RecordPlace start, int64_t stop) const {
  const RecordStream::Range range{start, stop, compression_ == Compression::kNone ? file.size() : INT64_MAX};
  return std::make_unique<RecordStream>(OpenBytes(file, start.offset), range, reading_->record);
}

std::unique_ptr<RecordStream> BcpFile::OpenFoundBlock(InputFile& file, size_t block) const {
  const int64_t block_bytes = file.size() / static_cast<int64_t>(blocks_);
  const int64_t stop = block + 1 < blocks_ ? block_bytes * static_cast<int64_t>(block + 1) : INT64_MAX;
  const int64_t start = compression_ == Compression::kNone ? starts_[block].offset : 0;
  WillRead(file, start, std::min(stop, file.size()) - start);
  return OpenRows(file, starts_[block], stop);
}

std::unique_ptr<RecordStream> BcpFile::OpenBlock(InputFile& file, size_t block) {
  const std::scoped_lock lock(mutex_);
  while (starts_.size() <= block) {
    const std::unique_ptr<RecordStream> rows = OpenFoundBlock(file, starts_.size() - 1);
    while (rows->Read(kRowsAtOnce) > 0) {
    }
    starts_.push_back(rows->PlaceOf(0));
  }
  return OpenFoundBlock(file, block);
}

void BcpFile::NoteEnd(size_t block, RecordPlace end) {
  const std::scoped_lock lock(mutex_);
  if (starts_.size() == block + 1) starts_.push_back(end);
}

}  // namespace penstock
