#include <format>
#include <limits>

#include "lake/destination_check.h"
#include "lake/publish.h"
#include "lake/sinks.h"
#include "lake/table_shape.h"
#include "lake/workspace.h"
#include "lake/writers.h"

namespace penstock {
namespace {

class FileSink final : public Sink {
 public:
  FileSink(const FileDestination& destination, WriteOptions options, const CancelToken& cancel)
      : store_(destination.store),
        format_(destination.format),
        path_(store_->Resolve(destination.path)),
        options_(std::move(options)) {
    const bool whole = options_.mode == WriteMode::kCreate || options_.mode == WriteMode::kReplace;
    if (!whole || !options_.partition_by.empty() || !options_.run_id.empty()) {
      throw Error(ErrorKind::kUsage, "one file can only be created or replaced, with no partitions and no run ID")
          .WithHint(std::format("for a table directory, leave {} off the name", format_->extension()));
    }
    options_.file_bytes = std::numeric_limits<int64_t>::max();
    CheckNotInsideTable(*store_, path_);
    if (!options_.dry_run) {
      const auto hold = [this] { return Workspace::TryHoldBeside(*store_, path_); };
      workspace_ = Workspace::Await(hold, path_, cancel, destination.notify);
    }
    const std::optional<Entry> old = store_->Stat(path_);
    if (old && old->kind != EntryKind::kFile) {
      throw Error(ErrorKind::kDestination, path_ + " is not a plain file")
          .WithHint("if it is a table directory, end the name with a slash");
    }
    if (old && options_.mode == WriteMode::kCreate) {
      throw Error(ErrorKind::kDestination, path_ + " exists").WithHint("overwrite it with --mode replace");
    }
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
    workspace_->ClearStaging();
    return MakePlainWriter(MakeStaging(lanes), lanes > 1 ? RowOrder::kOfSplits : RowOrder::kAny, cancel);
  }

  Published Commit(Receipt receipt) override {
    if (receipt.files.empty()) receipt = MakeStaging(1)->FinishEmpty();
    const std::string staged = JoinPath(workspace_->staging(), receipt.files.front().staged);
    const bool replaces = options_.mode == WriteMode::kReplace && store_->Stat(path_);
    std::vector<std::string> warnings;
    if (replaces && !store_->CopyAccess(path_, staged)) {
      warnings.push_back(std::format("{} has not kept the owner of the file that it replaces", path_));
    }
    store_->Move(staged, path_, replaces ? MoveRule::kOverwrite : MoveRule::kKeepExisting);
    warnings.append_range(SyncPublished(*workspace_));
    return {std::move(receipt.files), std::move(warnings)};
  }

 private:
  std::unique_ptr<Staging> MakeStaging(int lanes) const {
    return std::make_unique<Staging>(*store_, workspace_->staging(), *format_, schema_, columns_, options_, lanes);
  }

  Store* store_;
  const Format* format_;
  std::string path_;
  WriteOptions options_;
  std::unique_ptr<Workspace> workspace_;
  std::vector<size_t> columns_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Sink> OpenFileSink(const FileDestination& destination, const WriteOptions& options,
                                   const CancelToken& cancel) {
  return std::make_unique<FileSink>(destination, options, cancel);
}

}  // namespace penstock
