#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "lake/packed_rows.h"
#include "lake/waiting_rows.h"
#include "lake/writers.h"

namespace penstock {
namespace {

struct Partition {
  explicit Partition(const std::string& path) : series(path) {}

  FileSeries series;
  HeldRows held;             // Under the writer's mutex.
  size_t waiting_bytes = 0;  // Likewise; what is held and what is spilled.
  std::mutex spill_mutex;
  SpilledRows spilled;
};

// Rows that one thread has taken out of a partition, to encode or to spill.
struct Claim {
  Partition* partition;
  HeldRows rows;
  bool encode;
};

// Turns packed rows into blocks. For one thread at a time.
class Drainer {
 public:
  explicit Drainer(Staging& staging) : staging_(&staging), block_(staging.MakeBlockEncoder()) {
    for (const Column& column : staging.file_schema().columns) columns_.emplace_back(column.type);
    for (const Vector& column : columns_) batch_.columns.push_back(&column);
    limits_ = LimitsForFiles(columns_.size(), false, staging.memory());
  }

  void Add(std::string_view packed, FileSeries& series) {
    for (const char* at = packed.begin(); at < packed.end();) {
      const char* const start = std::exchange(at, UnpackRows(at, columns_));
      batch_bytes_ += at - start;
      if (batch_bytes_ >= limits_.bytes || batch_.rows() >= limits_.rows) EncodeBatch();
      if (staging_->IsFull(*block_)) EndBlock(series);
    }
  }

  void EndBlock(FileSeries& series) {
    EncodeBatch();
    staging_->Write(series, *block_);
  }

  Buffer& scratch() { return scratch_; }

 private:
  void EncodeBatch() {
    if (batch_.rows() > 0) block_->Add(batch_);
    for (Vector& column : columns_) column.Clear();
    batch_bytes_ = 0;
  }

  Staging* staging_;
  std::unique_ptr<BlockEncoder> block_;
  BatchLimits limits_;
  std::vector<Vector> columns_;
  Batch batch_;
  size_t batch_bytes_ = 0;
  Buffer scratch_;
};

class PartitionedWriter final : public Writer {
 public:
  PartitionedWriter(std::unique_ptr<Staging> staging, std::vector<PartitionColumn> columns, UnfitRule unfit, int lanes,
                    const CancelToken& cancel)
      : staging_(std::move(staging)),
        columns_(std::move(columns)),
        unfit_(unfit),
        lanes_(lanes),
        cancel_(&cancel),
        budget_bytes_(staging_->memory().waiting_bytes),
        full_bytes_(std::min<size_t>(budget_bytes_ / 2, size_t{128} << 20)),
        worthwhile_bytes_(std::min<size_t>(staging_->memory().encoder_bytes, size_t{4} << 20)) {}

  std::unique_ptr<Lane> OpenLane() override { return std::make_unique<PartitionedLane>(*this); }

  Receipt Finish() override {
    // A source that is read as one stream leaves cores free for this.
    std::vector<std::optional<Drainer>> drainers(std::max(lanes_, std::min(UsableCores(), 2)));
    ForEachInParallel(partitions_.size(), drainers.size(), [&](size_t item, size_t thread) {
      Partition& partition = partitions_[item];
      std::optional<Drainer>& drainer = drainers[thread];
      Encode(partition, std::move(partition.held), drainer ? *drainer : drainer.emplace(*staging_));
      staging_->Close(partition.series);
    });
    Receipt receipt = staging_->Finish();
    receipt.nulled_partition_values = nulled_;
    return receipt;
  }

 private:
  class PartitionedLane final : public Lane {
   public:
    explicit PartitionedLane(PartitionedWriter& writer)
        : writer_(&writer),
          partitioner_(writer.columns_, writer.unfit_, std::bind_front(&PartitionedWriter::NumberOf, &writer)),
          drainer_(*writer.staging_) {}

    void Write(const Batch& batch, size_t /*split*/) override {
      const std::vector<Partitioner::Group>& groups = partitioner_.GroupRows(batch);
      writer_->staging_->Project(batch, projected_);
      packer_.Start(projected_);
      packed_.Clear();
      ends_.clear();
      for (const Partitioner::Group& group : groups) {
        packer_.Pack(group.rows, packed_);
        ends_.push_back(packed_.size());
      }
      for (Claim& claim : writer_->Hold(groups, packed_.view(), ends_)) {
        if (claim.encode) {
          writer_->Encode(*claim.partition, std::move(claim.rows), drainer_);
        } else {
          if (spill_file_ == nullptr) spill_file_ = &writer_->AddSpillFile();
          writer_->Spill(*claim.partition, std::move(claim.rows), *spill_file_);
        }
      }
    }

    void EndSplit(size_t /*split*/) override {}
    void Close() override { writer_->nulled_ += partitioner_.nulled(); }

   private:
    PartitionedWriter* writer_;
    Partitioner partitioner_;
    Drainer drainer_;
    Batch projected_;
    RowPacker packer_;
    Buffer packed_;
    std::vector<size_t> ends_;
    ScratchFile* spill_file_ = nullptr;
  };

  uint32_t NumberOf(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, added] = numbers_.try_emplace(path, partitions_.size());
    if (added) partitions_.emplace_back(path);
    if (partitions_.size() > kMaxPartitions) {
      throw Error(ErrorKind::kData,
                  Formatted("the rows fall into more than {} partitions", FormatCount(kMaxPartitions)))
          .WithHint("partition by something coarser, such as the month of a timestamp");
    }
    return entry->second;
  }

  // Adds rows to their partitions, and returns what the caller must now encode or spill.
  std::vector<Claim> Hold(const std::vector<Partitioner::Group>& groups, std::string_view packed,
                          const std::vector<size_t>& ends) {
    std::vector<Claim> claims;
    const std::scoped_lock lock(mutex_);
    size_t start = 0;
    for (size_t i = 0; i < groups.size(); start = ends[i++]) {
      Partition& partition = partitions_[groups[i].partition];
      const size_t footprint = partition.held.footprint();
      partition.held.Append(packed.substr(start, ends[i] - start));
      partition.waiting_bytes += ends[i] - start;
      footprint_ += partition.held.footprint() - footprint;
      if (partition.waiting_bytes >= full_bytes_) claims.push_back(Take(partition, true));
    }
    if (claims.empty() && footprint_ > budget_bytes_) ClaimLargest(claims);
    return claims;
  }

  void ClaimLargest(std::vector<Claim>& claims) {
    std::vector<Partition*> largest;
    for (Partition& partition : partitions_) {
      if (partition.held.bytes() > 0) largest.push_back(&partition);
    }
    std::ranges::sort(largest, std::greater(), [](const Partition* partition) { return partition->held.bytes(); });
    size_t claimed = 0;
    for (Partition* partition : largest) {
      if (claimed >= budget_bytes_ / 4 / lanes_) break;
      claimed += partition->held.footprint();
      claims.push_back(Take(*partition, partition->held.bytes() >= worthwhile_bytes_));
    }
  }

  static Claim Take(Partition& partition, bool encode) {
    if (encode) partition.waiting_bytes = 0;
    return {&partition, std::exchange(partition.held, {}), encode};
  }

  void Encode(Partition& partition, HeldRows rows, Drainer& drainer) {
    const auto add = [&](std::string_view packed) {
      cancel_->ThrowIfCancelled();
      drainer.Add(packed, partition.series);
    };
    std::unique_lock lock(partition.spill_mutex);
    const SpilledRows spilled = std::exchange(partition.spilled, {});
    lock.unlock();
    spilled.Drain(drainer.scratch(), add);

    size_t footprint = rows.footprint();
    for (Buffer& waiting : rows.chunks()) {
      const Buffer chunk = std::move(waiting);
      add(chunk.view());
      footprint -= chunk.capacity();
      footprint_ -= chunk.capacity();
    }
    footprint_ -= footprint;
    drainer.EndBlock(partition.series);
  }

  // Each lane has its own, since the kernel lets only one thread at a time write to a file.
  ScratchFile& AddSpillFile() {
    const std::scoped_lock lock(mutex_);
    return spill_files_.emplace_back(staging_->scratch_directory());
  }

  void Spill(Partition& partition, HeldRows rows, ScratchFile& file) {
    const size_t footprint = rows.footprint();
    const std::scoped_lock lock(partition.spill_mutex);
    partition.spilled.Append(std::move(rows), file);
    footprint_ -= footprint;
  }

  std::unique_ptr<Staging> staging_;
  std::vector<PartitionColumn> columns_;
  UnfitRule unfit_;
  int lanes_;
  const CancelToken* cancel_;
  size_t budget_bytes_;
  size_t full_bytes_;        // A partition with so much waiting is encoded at once.
  size_t worthwhile_bytes_;  // When memory runs out, one with less than this in it is spilled, not encoded.

  std::mutex mutex_;
  std::deque<Partition> partitions_;
  std::unordered_map<std::string, uint32_t> numbers_;
  std::atomic<size_t> footprint_ = 0;  // Of all held rows, claimed ones too.
  std::atomic<int64_t> nulled_ = 0;
  std::deque<ScratchFile> spill_files_;
};

}  // namespace

std::unique_ptr<Writer> MakePartitionedWriter(std::unique_ptr<Staging> staging, std::vector<PartitionColumn> columns,
                                              UnfitRule unfit, int lanes, const CancelToken& cancel) {
  return std::make_unique<PartitionedWriter>(std::move(staging), std::move(columns), unfit, lanes, cancel);
}

}  // namespace penstock
