#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/column_choice.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "lake/destination_check.h"
#include "lake/journal.h"
#include "lake/partition_name.h"
#include "lake/publish.h"
#include "lake/sinks.h"
#include "lake/store_view.h"
#include "lake/workspace.h"
#include "lake/writers.h"

namespace penstock {
namespace {

class TableSink final : public Sink {
 public:
  TableSink(const FileDestination& destination, WriteOptions options, const CancelToken& cancel)
      : store_(destination.store),
        format_(destination.format),
        table_(store_->Resolve(destination.path)),
        view_(*store_),
        options_(LeavingRoomFor(*store_, std::move(options))),
        defined_(destination.defined.has_value()),
        before_commit_(destination.before_commit),
        check_(destination.check),
        existing_(destination.defined) {
    if (options_.mode == WriteMode::kUpsert || options_.mode == WriteMode::kUpdate || !options_.key.empty()) {
      throw Error(ErrorKind::kUsage, "--key, upsert and update are for databases, not files");
    }
    if (options_.dry_run) {
      LookAround();
    } else {
      workspace_ = Workspace::Await([this] { return TryHold(); }, table_, cancel, destination.notify);
      LookInside();
    }
    if (!Exists()) return;
    if (workspace_ && !Intent::ReadAll(view_, table_).empty()) {
      Recover(*store_, table_);
      LookInside();
    }
    state_ = TableState::Read(view_, table_);
    if (HasRunId()) return;
    if (std::optional<ExistingTable> found = Check(state_)) existing_ = std::move(found);
  }

  bool already_done() const override { return HasRunId(); }

  std::vector<std::optional<Type>> Accept(const Schema& offered) override {
    const Schema schema = Named(offered);
    const TableShape& shape = shape_.emplace(schema, options_.partition_by, existing_);
    if (options_.mode == WriteMode::kReplacePartitions && shape.partition_columns().empty()) {
      throw Error(ErrorKind::kUsage, "--mode replace-partitions needs a partitioned table")
          .WithHint("add --partition-by, or use --mode replace");
    }
    Adopt(schema);
    // Better now than after all the rows have been read.
    if (options_.mode == WriteMode::kReplace && Exists()) FilesToReplace({});
    return shape.fixed_types();
  }

  BatchLimits batch_limits(int lanes) const override {
    return LimitsForFiles(schema_.columns.size(), !shape().partition_columns().empty(), {options_, lanes});
  }

  std::unique_ptr<Writer> OpenWriter(const Schema& schema, int lanes, const CancelToken& cancel) override {
    Adopt(Named(schema));
    workspace_->ClearStaging();
    std::unique_ptr<Staging> staging = MakeStaging(schema_, shape().file_columns(), lanes);
    std::unique_ptr<Writer> writer =
        shape().partition_columns().empty()
            ? MakePlainWriter(std::move(staging), RowOrder::kAny, cancel)
            : MakePartitionedWriter(std::move(staging), shape().partition_columns(), options_.unfit, lanes, cancel);
    return check_ ? check_(std::move(writer), schema_) : std::move(writer);
  }

  Published Commit(Receipt receipt) override {
    if (options_.mode != WriteMode::kAppend) LookInside();
    Change change{.added = {}, .removed = FilesToReplace(receipt), .state = NextState()};
    const bool replaces_rows = !change.removed.empty();
    const bool placeholder = receipt.files.empty() && (!existing_ || whole());
    if (placeholder) receipt = WritePlaceholder(change.state.schema);

    std::map<std::string, size_t> numbers;
    for (const Receipt::File& file : receipt.files) {
      change.added.push_back(
          {JoinPath(workspace_->staging(), file.staged), NameOf(file.partition, numbers[file.partition]++)});
    }
    if (placeholder) {
      change.state.placeholder = change.added.front().path;
    } else if (state_ && change.added.empty()) {
      change.state.placeholder = state_->placeholder;
      change.state.schema = state_->schema;
    } else if (state_ && !state_->placeholder.empty()) {
      change.removed.push_back(state_->placeholder);
    }

    if (before_commit_) before_commit_(change);
    std::vector<std::string> warnings = Publish(*store_, table_, *workspace_, change, {whole(), replaces_rows});
    return {std::move(receipt.files), std::move(warnings)};
  }

 private:
  const TableShape& shape() const { return shape_.value(); }
  bool whole() const { return options_.mode == WriteMode::kCreate || options_.mode == WriteMode::kReplace; }

  std::optional<ExistingTable> Check(const std::optional<TableState>& state) const {
    if (!defined_ || whole()) return CheckDestination(view_, table_, *format_, state, options_.mode);
    RefuseManagedTable(view_, table_);
    return std::nullopt;
  }

  Schema Named(const Schema& schema) const {
    return existing_ ? NamedAfter(schema, existing_->schema.names()) : schema;
  }

  void Adopt(const Schema& schema) {
    schema_ = shape().Adopt(schema);
    if (format_->types() == FileTypes::kAssumed) schema_ = shape().KeepDeclarations(std::move(schema_));
  }

  bool HasRunId() const { return state_ && std::ranges::contains(state_->run_ids, options_.run_id); }

  bool Exists() const {
    const std::optional<Entry> entry = view_.Stat(table_);
    if (entry && entry->kind != EntryKind::kDirectory) {
      throw Error(ErrorKind::kDestination, table_ + " is not a directory")
          .WithHint(
              Formatted("name a directory for a table, or a path that ends in {} for one file", format_->extension()));
    }
    return entry.has_value();
  }

  // These two ask at once for all that the checks will need.
  void LookAround() const {
    view_.LookAgain({table_, JoinPath(ParentPath(table_), kStateFile)}, {table_, JoinPath(table_, kMetaDirectory)});
    CheckNotInsideTable(view_, table_);
  }
  void LookInside() const { view_.LookAgain({}, {table_, JoinPath(table_, kMetaDirectory)}); }

  std::unique_ptr<Workspace> TryHold() const {
    LookAround();
    const bool objects = store_->capabilities().objects;
    const bool exists = Exists();
    if (!exists && !objects) {
      std::unique_ptr<Workspace> beside = Workspace::TryHoldBeside(*store_, table_);
      // Whoever held it before may just have published the table.
      return store_->Stat(table_) ? nullptr : std::move(beside);
    }
    // A directory that will be refused is not touched even for a moment.
    if (exists && !view_.Stat(JoinPath(table_, kMetaDirectory))) Check(std::nullopt);
    std::unique_ptr<Workspace> workspace = Workspace::TryHold(*store_, table_);
    if (!workspace) return nullptr;
    if (workspace->taken_over()) {
      store_->DiscardUploads(table_, [](const std::string& path) { return BaseName(path).contains(kOwnFileMark); });
    }
    // Holding it and letting go clears what a killed run left there.
    if (!objects && store_->Stat(Workspace::PathBeside(table_))) Workspace::TryHoldBeside(*store_, table_);
    return workspace;
  }

  int64_t next_sequence() const { return state_ ? state_->sequence + 1 : 1; }

  std::string NameOf(const std::string& partition, size_t number) const {
    return JoinPath(partition, DataFileName(next_sequence(), number, random_, *format_));
  }

  std::unique_ptr<Staging> MakeStaging(const Schema& schema, std::vector<size_t> columns, int lanes) const {
    const auto namer = [this](const std::string& partition, size_t number) {
      return JoinPath(table_, NameOf(partition, number));
    };
    return std::make_unique<Staging>(workspace_->area(), namer, *format_, schema, std::move(columns), options_, lanes);
  }

  // With no directory names to carry the partition columns, this file has them too.
  Receipt WritePlaceholder(const Schema& schema) const {
    std::vector<size_t> columns(schema.columns.size());
    std::iota(columns.begin(), columns.end(), 0);
    return MakeStaging(schema, std::move(columns), 1)->FinishEmpty();
  }

  TableState NextState() const {
    TableState next{.sequence = next_sequence(),
                    .format = std::string(format_->name()),
                    .settings = format_->settings(),
                    .schema = shape().TableSchema(schema_)};
    for (const PartitionColumn& column : shape().partition_columns()) next.partition_by.push_back(column.name);
    // Nothing checks that appended rows have keys of their own.
    if (existing_ && options_.mode == WriteMode::kAppend && (!state_ || state_->placeholder.empty()))
      next.schema.key.clear();
    if (state_) next.run_ids = state_->run_ids;
    if (state_) next.unregistered = state_->unregistered;
    if (!options_.run_id.empty()) next.run_ids.push_back(options_.run_id);
    if (next.run_ids.size() > TableState::kMaxRunIds) next.run_ids.erase(next.run_ids.begin());
    return next;
  }

  // Lists the table afresh, since other tools may have added to it during the copy.
  std::vector<std::string> FilesToReplace(const Receipt& receipt) const {
    if (options_.mode == WriteMode::kAppend || !Exists()) return {};
    if (options_.mode == WriteMode::kCreate) CheckDestination(view_, table_, *format_, state_, options_.mode);
    const TableListing listing = ListTable(view_, table_, *format_);
    const bool all = options_.mode != WriteMode::kReplacePartitions;
    if (all) CheckOnlyData(table_, listing);
    std::set<std::string> partitions;
    for (const Receipt::File& file : receipt.files) partitions.insert(file.partition);
    const auto goes = [&](const std::string& path) {
      return all || partitions.contains(CanonicalPartition(ParentPath(path), schema_));
    };

    std::vector<std::string> paths;
    for (const TableListing::File& file : listing.files) {
      if (goes(file.path)) paths.push_back(file.path);
    }
    ForEachInParallel(defined_ ? 0 : paths.size(), store_->capabilities().calls_at_once, [&](size_t item, size_t) {
      CheckOwnData(view_, table_, paths[item], *format_,
                   state_ && !state_->schema.columns.empty() ? state_->schema : schema_);
    });
    std::ranges::copy_if(listing.markers, std::back_inserter(paths), goes);
    return paths;
  }

  Store* store_;
  const Format* format_;
  std::string table_;
  mutable StoreView view_;
  WriteOptions options_;
  bool defined_;
  std::function<void(Change&)> before_commit_;
  decltype(FileDestination::check) check_;
  std::unique_ptr<Workspace> workspace_;
  std::optional<TableState> state_;
  std::optional<ExistingTable> existing_;
  std::optional<TableShape> shape_;
  Schema schema_;
  std::string random_ = RandomHex(8);
};

}  // namespace

std::unique_ptr<Sink> OpenTableSink(const FileDestination& destination, const WriteOptions& options,
                                    const CancelToken& cancel) {
  return std::make_unique<TableSink>(destination, options, cancel);
}

}  // namespace penstock
