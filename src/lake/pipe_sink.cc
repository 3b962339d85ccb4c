#include <unistd.h>

#include <algorithm>
#include <limits>

#include "lake/sinks.h"
#include "lake/table_shape.h"
#include "lake/writers.h"
#include "store/pipe_store.h"

namespace penstock {
namespace {

class PipeSink final : public Sink {
 public:
  PipeSink(const Format& format, WriteOptions options, const CancelToken& cancel)
      : format_(&format), options_(std::move(options)), cancel_(&cancel) {
    if (options_.mode != WriteMode::kCreate || !options_.partition_by.empty() || !options_.run_id.empty())
      throw Error(ErrorKind::kUsage, "a pipe takes no --mode, --partition-by or --run-id");
    options_.file_bytes = std::numeric_limits<int64_t>::max();
  }

  bool already_done() const override { return false; }

  std::vector<std::optional<Type>> Accept(const Schema& schema) override {
    const TableShape shape(schema, {}, std::nullopt);
    columns_ = shape.file_columns();
    return shape.fixed_types();
  }

  BatchLimits batch_limits(int lanes) const override {
    return LimitsForFiles(columns_.size(), false, {options_, lanes});
  }

  std::unique_ptr<Writer> OpenWriter(const Schema& schema, int lanes, const CancelToken& cancel) override {
    schema_ = schema;
    // What has gone down a pipe cannot be taken back when a column widens.
    const bool firm = std::ranges::all_of(schema.columns, [](const Column& c) { return c.typing == Typing::kFirm; });
    pipe_ = MakeOutputPipeStore(STDOUT_FILENO, firm ? PipeFlow::kAtOnce : PipeFlow::kHeldBack, *cancel_);
    return MakePlainWriter(MakeStaging(lanes), lanes > 1 ? RowOrder::kOfSplits : RowOrder::kAny, cancel);
  }

  Published Commit(Receipt receipt) override {
    if (receipt.files.empty()) receipt = MakeStaging(1)->FinishEmpty();
    pipe_->Release();
    return {std::move(receipt.files), {}};
  }

 private:
  std::unique_ptr<Staging> MakeStaging(int lanes) const {
    return std::make_unique<Staging>(*pipe_, "", *format_, schema_, columns_, options_, lanes);
  }

  const Format* format_;
  WriteOptions options_;
  const CancelToken* cancel_;
  std::vector<size_t> columns_;
  Schema schema_;
  std::unique_ptr<OutputPipeStore> pipe_;
};

}  // namespace

std::unique_ptr<Sink> OpenPipeSink(const FileDestination& destination, const WriteOptions& options,
                                   const CancelToken& cancel) {
  return std::make_unique<PipeSink>(*destination.format, options, cancel);
}

}  // namespace penstock
