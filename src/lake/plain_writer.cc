#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>

#include "lake/writers.h"

namespace penstock {
namespace {

class PlainWriter final : public Writer {
 public:
  PlainWriter(std::unique_ptr<Staging> staging, RowOrder order, const CancelToken& cancel)
      : staging_(std::move(staging)), order_(order), cancel_(&cancel) {}

  std::unique_ptr<Lane> OpenLane() override { return std::make_unique<PlainLane>(*this); }

  Receipt Finish() override {
    staging_->Close(series_);
    return staging_->Finish();
  }

 private:
  class PlainLane final : public Lane {
   public:
    explicit PlainLane(PlainWriter& writer) : writer_(&writer), block_(writer.staging_->MakeBlockEncoder()) {}

    void Write(const Batch& batch, size_t split) override {
      writer_->staging_->Project(batch, projected_);
      block_->Add(projected_);
      if (!writer_->staging_->IsFull(*block_)) return;
      // A lane that waited with a small block would leave all the work to the one whose turn it is.
      if (!writer_->HasTurn(split) && !writer_->staging_->IsBrimful(*block_)) return;
      writer_->AwaitTurn(split);
      Close();
    }

    void EndSplit(size_t split) override {
      if (writer_->order_ == RowOrder::kAny) return;
      if (block_->rows() > 0) writer_->AwaitTurn(split);
      Close();
      writer_->PassTurn(split);
    }

    void Close() override { writer_->staging_->Write(writer_->series_, *block_); }

   private:
    PlainWriter* writer_;
    std::unique_ptr<BlockEncoder> block_;
    Batch projected_;
  };

  bool HasTurn(size_t split) {
    const std::scoped_lock lock(mutex_);
    return order_ == RowOrder::kAny || turn_ == split;
  }

  void AwaitTurn(size_t split) {
    if (order_ == RowOrder::kAny) return;
    std::unique_lock lock(mutex_);
    while (!turn_passed_.wait_for(lock, CancelToken::kCheckInterval, [&] { return turn_ == split; })) {
      cancel_->ThrowIfCancelled();
    }
  }

  void PassTurn(size_t split) {
    const std::scoped_lock lock(mutex_);
    ended_.insert(split);
    while (ended_.erase(turn_) > 0) ++turn_;
    turn_passed_.notify_all();
  }

  std::unique_ptr<Staging> staging_;
  FileSeries series_{""};
  RowOrder order_;
  const CancelToken* cancel_;
  std::mutex mutex_;
  std::condition_variable turn_passed_;
  size_t turn_ = 0;
  std::set<size_t> ended_;  // Splits after that one.
};

}  // namespace

std::unique_ptr<Writer> MakePlainWriter(std::unique_ptr<Staging> staging, RowOrder order, const CancelToken& cancel) {
  return std::make_unique<PlainWriter>(std::move(staging), order, cancel);
}

BatchLimits LimitsForFiles(size_t columns, bool partitioned, const MemoryPlan& memory) {
  // Work that is done once for each column, or each column of each partition, needs enough rows to spread over.
  const size_t factor = partitioned ? 2 : 1;
  const size_t bytes = std::max(BatchLimits().bytes, columns * 2048) * factor;
  return {.rows = BatchLimits().rows * factor,
          .bytes = std::min({bytes, memory.encoder_bytes / 8, memory.block_bytes / 2})};
}

}  // namespace penstock
