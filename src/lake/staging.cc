#include "lake/staging.h"

#include <algorithm>

#include "core/column_choice.h"
#include "core/formatted.h"
#include "core/stopwatch.h"
#include "core/text.h"

namespace penstock {

Staging::Staging(StagingArea& area, FileNamer namer, const Format& format, const Schema& schema,
                 std::vector<size_t> columns, const WriteOptions& options, int lanes)
    : area_(&area),
      namer_(std::move(namer)),
      columns_(std::move(columns)),
      file_schema_{.columns = {}, .dialect = schema.dialect},
      file_bytes_(options.file_bytes),
      memory_(options, lanes),
      prefix_(RandomHex(8)) {
  for (const size_t index : columns_) file_schema_.columns.push_back(schema.columns[index]);
  SetKey(file_schema_, schema.key);
  layout_ = format.MakeLayout(file_schema_);
}

void Staging::Project(const Batch& batch, Batch& out) const {
  out.columns.clear();
  for (const size_t index : columns_) out.columns.push_back(batch.columns[index]);
}

bool Staging::IsBrimful(const BlockEncoder& block) const {
  constexpr int64_t kMaxBlockRows = 1 << 20;
  // Text has no open pages, and only grows so far while its lane waits, which it had better do for a whole split.
  const bool text = block.enough_bytes() > 0 && block.enough_bytes() < memory_.block_bytes;
  return block.rows() >= kMaxBlockRows || block.bytes() >= (text ? memory_.encoder_bytes : memory_.block_bytes);
}

void Staging::Write(FileSeries& series, BlockEncoder& block) {
  if (block.rows() == 0) return;
  block.Seal();
  const Stopwatch waited;
  const std::scoped_lock lock(series.mutex_);
  if (series.encoder_ && series.encoder_->BytesWith(block) > file_bytes_) {
    CloseFile(series);
  }
  if (!series.encoder_) OpenFile(series);
  series.file_.rows += block.rows();
  const size_t held = series.encoder_->bytes_held();
  series.encoder_->Write(block);
  footer_bytes_ += series.encoder_->bytes_held() - held;
  // A file that must stay whole is the only one open, so its footer is let grow.
  if (footer_bytes_ > memory_.footer_bytes && file_bytes_ < std::numeric_limits<int64_t>::max()) CloseFile(series);
  io_seconds_ += waited.seconds();
}

void Staging::Close(FileSeries& series) {
  const std::scoped_lock lock(series.mutex_);
  if (series.encoder_) CloseFile(series);
}

Receipt Staging::FinishEmpty() {
  FileSeries series("");
  OpenFile(series);
  CloseFile(series);
  return Finish();
}

void Staging::OpenFile(FileSeries& series) {
  series.file_ = {.staged = Formatted("{}-{:09}.staged", prefix_, files_opened_++), .partition = series.partition_};
  series.encoder_ = layout_->MakeFileEncoder(
      area_->Create(JoinPath(area_->directory(), series.file_.staged), namer_(series.partition_, series.files_++)));
}

void Staging::CloseFile(FileSeries& series) {
  footer_bytes_ -= series.encoder_->bytes_held();
  series.encoder_->Finish();
  series.file_.bytes = series.encoder_->bytes_written();
  series.encoder_.reset();
  area_->Close(JoinPath(area_->directory(), series.file_.staged));
  const std::scoped_lock lock(mutex_);
  files_.push_back(std::move(series.file_));
}

Receipt Staging::Finish() {
  const Stopwatch waited;
  std::ranges::sort(files_, {}, &Receipt::File::staged);
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const Receipt::File& file : files_) paths.push_back(JoinPath(area_->directory(), file.staged));
  area_->Settle(paths);
  return {.files = std::move(files_), .io_seconds = io_seconds_ + waited.seconds()};
}

}  // namespace penstock
