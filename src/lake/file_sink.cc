
#include "core/formatted.h"
#include "lake/destination_check.h"
#include "lake/one_file_sink.h"
#include "lake/publish.h"
#include "lake/sinks.h"
#include "lake/store_view.h"
#include "lake/workspace.h"

namespace penstock {
namespace {

class FileSink final : public OneFileSink {
 public:
  FileSink(const FileDestination& destination, const WriteOptions& given, const CancelToken& cancel)
      : OneFileSink(*destination.format, LeavingRoomFor(*destination.store, given)),
        store_(destination.store),
        path_(store_->Resolve(destination.path)) {
    const bool whole = options().mode == WriteMode::kCreate || options().mode == WriteMode::kReplace;
    if (!whole || !options().partition_by.empty() || !options().run_id.empty()) {
      throw Error(ErrorKind::kUsage, "one file can only be created or replaced, with no partitions and no run ID")
          .WithHint(Formatted("for a table directory, leave {} off the name", destination.format->extension()));
    }
    StoreView view(*store_);
    view.LookAgain({path_, JoinPath(ParentPath(path_), kStateFile)}, {});
    CheckNotInsideTable(view, path_);
    Check(view.Stat(path_));
    if (options().dry_run) return;
    const auto hold = [this] { return Workspace::TryHoldBeside(*store_, path_); };
    workspace_ = Workspace::Await(hold, path_, cancel, destination.notify);
    if (workspace_->taken_over()) {
      store_->DiscardUploads(ParentPath(path_), [&](const std::string& path) { return path == path_; });
    }
    Check(store_->Stat(path_));
  }

  std::unique_ptr<Writer> OpenWriter(const Schema& schema, int lanes, const CancelToken& cancel) override {
    workspace_->ClearStaging();
    return StartFile(workspace_->area(), path_, schema, lanes, cancel);
  }

  Published Commit(Receipt receipt) override {
    EnsureFile(workspace_->area(), path_, receipt);
    const std::string staged = JoinPath(workspace_->staging(), receipt.files.front().staged);
    const bool replaces = options().mode == WriteMode::kReplace && store_->Stat(path_);
    std::vector<std::string> warnings;
    if (replaces && !store_->CopyAccess(path_, staged)) {
      warnings.push_back(Formatted("{} has not kept the owner of the file that it replaces", path_));
    }
    workspace_->Check();
    workspace_->area().Place(staged, path_, replaces ? MoveRule::kOverwrite : MoveRule::kKeepExisting);
    warnings.append_range(SyncPublished(*workspace_));
    return {std::move(receipt.files), std::move(warnings)};
  }

 private:
  void Check(const std::optional<Entry>& old) const {
    if (old && old->kind != EntryKind::kFile) {
      throw Error(ErrorKind::kDestination, path_ + " is not a plain file")
          .WithHint("if it is a table directory, end the name with a slash");
    }
    if (old && options().mode == WriteMode::kCreate) {
      throw Error(ErrorKind::kDestination, path_ + " exists").WithHint("overwrite it with --mode replace");
    }
  }

  Store* store_;
  std::string path_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace

std::unique_ptr<Sink> OpenFileSink(const FileDestination& destination, const WriteOptions& options,
                                   const CancelToken& cancel) {
  return std::make_unique<FileSink>(destination, options, cancel);
}

}  // namespace penstock
