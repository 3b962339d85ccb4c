#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/sink.h"
#include "format/format.h"
#include "lake/memory_plan.h"
#include "lake/staging_area.h"

namespace penstock {

// The files of one partition, or of a table without any: one at a time is open, and is rolled over when it is full.
class FileSeries {
 public:
  explicit FileSeries(std::string partition) : partition_(std::move(partition)) {}

 private:
  friend class Staging;

  std::string partition_;
  std::mutex mutex_;
  size_t files_ = 0;
  std::unique_ptr<FileEncoder> encoder_;
  Receipt::File file_;
};

// The final path of a partition's file, by its number there.
using FileNamer = std::function<std::string(const std::string& partition, size_t number)>;

// Writes the files of one attempt into a staging area, under names that no reader's pattern matches.
// No file keeps a descriptor between blocks. Safe to share between threads.
class Staging {
 public:
  // `columns` are those of a batch that go into the files, in the files' order.
  Staging(StagingArea& area, FileNamer namer, const Format& format, const Schema& schema, std::vector<size_t> columns,
          const WriteOptions& options, int lanes);

  std::string scratch_directory() const { return area_->scratch_directory(); }
  const MemoryPlan& memory() const { return memory_; }
  const Schema& file_schema() const { return file_schema_; }

  // Leaves only the files' columns.
  void Project(const Batch& batch, Batch& out) const;

  std::unique_ptr<BlockEncoder> MakeBlockEncoder() const { return layout_->MakeBlockEncoder(memory_.encoder_bytes); }
  // Whether the block is as large as it need be; and as it may be.
  bool IsFull(const BlockEncoder& block) const { return block.bytes() >= block.enough_bytes() || IsBrimful(block); }
  bool IsBrimful(const BlockEncoder& block) const;

  // Moves the block's rows, if there are any, to the end of the series.
  void Write(FileSeries& series, BlockEncoder& block);
  // Finishes the series' open file, if there is one.
  void Close(FileSeries& series);

  // Makes all files durable. Every series must have been closed.
  Receipt Finish();
  // The same, for one file with no rows.
  Receipt FinishEmpty();

 private:
  void OpenFile(FileSeries& series);
  void CloseFile(FileSeries& series);

  StagingArea* area_;
  FileNamer namer_;
  std::vector<size_t> columns_;
  Schema file_schema_;
  std::unique_ptr<Layout> layout_;
  int64_t file_bytes_;
  MemoryPlan memory_;
  std::string prefix_;
  std::atomic<int64_t> files_opened_ = 0;
  std::atomic<size_t> footer_bytes_ = 0;
  std::atomic<double> io_seconds_ = 0;
  std::mutex mutex_;
  std::vector<Receipt::File> files_;
};

}  // namespace penstock
