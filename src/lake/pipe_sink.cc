#include <unistd.h>

#include <algorithm>

#include "lake/one_file_sink.h"
#include "lake/sinks.h"
#include "store/pipe_store.h"

namespace penstock {
namespace {

class PipeSink final : public OneFileSink {
 public:
  PipeSink(const Format& format, const WriteOptions& given, const CancelToken& cancel)
      : OneFileSink(format, given), cancel_(&cancel) {
    if (options().mode != WriteMode::kCreate || !options().partition_by.empty() || !options().run_id.empty())
      throw Error(ErrorKind::kUsage, "a pipe takes no --mode, --partition-by or --run-id");
  }

  std::unique_ptr<Writer> OpenWriter(const Schema& schema, int lanes, const CancelToken& cancel) override {
    // What has gone down a pipe cannot be taken back when a column widens.
    const bool firm = std::ranges::all_of(schema.columns, [](const Column& c) { return c.typing == Typing::kFirm; });
    pipe_ = MakeOutputPipeStore(STDOUT_FILENO, firm ? PipeFlow::kAtOnce : PipeFlow::kHeldBack, *cancel_);
    return StartFile(area_.emplace(*pipe_, ""), "", schema, lanes, cancel);
  }

  Published Commit(Receipt receipt) override {
    EnsureFile(area_.value(), "", receipt);
    pipe_->Release();
    return {std::move(receipt.files), {}};
  }

 private:
  const CancelToken* cancel_;
  std::unique_ptr<OutputPipeStore> pipe_;
  std::optional<StagingArea> area_;
};

}  // namespace

std::unique_ptr<Sink> OpenPipeSink(const FileDestination& destination, const WriteOptions& options,
                                   const CancelToken& cancel) {
  return std::make_unique<PipeSink>(*destination.format, options, cancel);
}

}  // namespace penstock
