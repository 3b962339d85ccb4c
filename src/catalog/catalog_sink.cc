#include "catalog/catalog_sink.h"

#include <algorithm>
#include <ranges>

#include "catalog/commit_plan.h"
#include "catalog/hive_names.h"
#include "catalog/new_table.h"
#include "catalog/table_target.h"
#include "catalog/value_check.h"
#include "core/column_choice.h"
#include "core/formatted.h"
#include "core/joined_name.h"
#include "core/text.h"
#include "format/ddl/hive.h"
#include "lake/destination_check.h"
#include "lake/sinks.h"
#include "lake/workspace.h"

namespace penstock {
namespace {

// Wraps the sink of the table's directory, whose lock also keeps penstock's other runs from the catalog's entry.
class CatalogSink final : public Sink {
 public:
  CatalogSink(CatalogDestination destination, WriteOptions options, const CancelToken& cancel)
      : destination_(std::move(destination)), options_(std::move(options)), cancel_(&cancel) {}

  void Open(const std::string& name, const std::string& location) {
    constexpr int kMaxTries = 10;
    name_ = name;
    location_ = location;
    for (int tries = 0; tries < kMaxTries; ++tries) {
      if (TryOpen()) return;
      files_.reset();
    }
    throw Error(ErrorKind::kBusy, name + " changed each time that it was opened");
  }

  void SuggestName(const TableName& name) override {
    source_name_ = name;
    if (files_) return;
    if (name.name.empty())
      throw Error(ErrorKind::kUsage, "the table needs a name").WithHint("give one with --to-table");
    Open(name.name, destination_.location);
  }

  bool already_done() const override { return files_ && files_->already_done(); }

  std::vector<std::optional<Type>> Accept(const Schema& offered) override {
    if (target_.table.bare) return files_->Accept(offered);
    CheckHiveColumns(offered, target_.is_new ? target_.format->name() : "");
    if (target_.is_new && !comments_) FindComments();
    std::vector<std::optional<Type>> fixed = WithOwnHints([&] { return files_->Accept(Named(offered)); });
    for (size_t i = 0; i < fixed.size() && defined_; ++i) fixed[i] = ChooseTimestamps(offered.columns[i], *fixed[i]);
    return fixed;
  }

  BatchLimits batch_limits(int lanes) const override { return files_->batch_limits(lanes); }

  std::unique_ptr<Writer> OpenWriter(const Schema& typed, int lanes, const CancelToken& cancel) override {
    if (target_.table.bare) return files_->OpenWriter(typed, lanes, cancel);
    const Schema schema = Named(typed);
    std::vector<CatalogColumn> declared = target_.table.storage.columns;
    declared.append_range(target_.table.partition_keys);
    if (target_.is_new) {
      CheckHiveColumns(typed, target_.format->name());  // The values may have brought fields.
      for (const Column& column : schema.columns)
        declared.push_back({column.name, HiveTypeFor(column, schema.dialect)});
    }
    return CheckingValues(files_->OpenWriter(schema, lanes, cancel), schema, declared, target_.format->name(),
                          catalog().kind() == CatalogKind::kMetastore);
  }

  Published Commit(Receipt receipt) override {
    written_ = receipt.files;
    Published published = files_->Commit(std::move(receipt));
    published.table = target_.table.display();
    published.warnings.append_range(warnings_);
    if (!registration_) return published;
    try {
      Register(*registration_);
    } catch (Error& error) {
      error.AddContext(Formatted("the files were committed to {}, but not yet registered", target_.directory));
      throw std::move(error).WithHint("mend that; the next copy into the table then registers them first");
    }
    return published;
  }

 private:
  Catalog& catalog() const { return *destination_.place.catalog; }
  TableTarget FindTarget() const { return TableTarget::Find(destination_, name_, location_); }

  std::optional<Registration> Unfinished(const std::optional<TableState>& state) const {
    std::optional<Registration> left = Registration::Find(state, target_.table.display());
    // A table that was there and has gone was dropped on purpose.
    return left && target_.is_new && !left->created ? std::nullopt : left;
  }

  // Returns false if another run changed the table before this one held it.
  bool TryOpen() {
    target_ = FindTarget();
    std::optional<TableState> state = target_.table.bare ? std::nullopt : target_.ReadState();
    WriteOptions options = options_;
    const std::optional<Registration> left = Unfinished(state);
    if (left) {
      // A `create` that was cut short has not happened, so this one takes its place.
      if (left->creates && options.mode == WriteMode::kCreate) redoes_ = HoldsOnlyCommit(state->sequence);
      const bool done = std::ranges::contains(state->run_ids, options.run_id);
      const bool discards = target_.is_new && !done && (redoes_ || options.mode == WriteMode::kReplace);
      if (!discards && !options.dry_run) {
        Mend();
        return false;
      }
    }
    if (target_.is_new && !left && location_.empty()) RequireVacant();
    if (redoes_) options.mode = WriteMode::kReplace;
    mode_ = options.mode;
    defined_ = target_.Definition(state);
    FileDestination files{target_.store.get(), target_.format.get(), target_.directory, destination_.notify, defined_};
    if (!target_.table.bare) {
      for (std::string& name : options.partition_by) name = HiveName(name);
      files.before_commit = std::bind_front(&CatalogSink::BeforeCommit, this);
    }
    files_ = OpenTableSink(files, options, *cancel_);
    if (options.dry_run || target_.table.bare) return true;
    foreign_ = !state;
    const std::optional<TableState> held = target_.ReadState();
    const auto mark = [](const TableState& each) { return each.unregistered; };
    if (held.transform(mark) == state.transform(mark) && FindTarget().LaidOutAs(target_)) return true;
    redoes_ = false;
    return false;
  }

  // A renamed external table keeps its directory, so the files there may be another table's.
  void RequireVacant() const {
    if (!target_.store->Stat(target_.directory) ||
        ListTable(*target_.store, target_.directory, *target_.format).files.empty())
      return;
    // Another run may just have made it.
    if (!FindTarget().is_new || Unfinished(target_.ReadState())) return;
    throw Error(ErrorKind::kDestination,
                Formatted("there is no table {}, but {} holds files, perhaps of one that was renamed or dropped",
                          target_.table.display(), target_.directory))
        .WithHint(
            "give another --location; or, to take those files or replace them, give that directory as --location");
  }

  bool HoldsOnlyCommit(int64_t sequence) const {
    const TableListing listing = ListTable(*target_.store, target_.directory, *target_.format);
    return std::ranges::all_of(
        listing.files, [&](const TableListing::File& file) { return IsFileOfCommit(BaseName(file.path), sequence); });
  }

  void Mend() {
    Store& store = *target_.store;
    const std::unique_ptr<Workspace> held = Workspace::Await(
        [&] { return Workspace::TryHold(store, target_.directory); }, target_.directory, *cancel_, destination_.notify);
    Recover(store, target_.directory);
    if (const std::optional<Registration> left = Unfinished(target_.ReadState())) {
      Register(*left);
      destination_.notify("registered what an earlier run had committed to " + target_.table.display());
    } else {
      redoes_ = false;  // That run was not dead, and has finished.
    }
  }

  void Register(const Registration& registration) const {
    registration.Apply(catalog(), target_.table.storage.location);
    std::optional<TableState> state = target_.ReadState();
    if (!state) return;
    state->unregistered.clear();
    ReplaceState(*target_.store, target_.directory, *state);
  }

  void BeforeCommit(Change& change) {
    const TableTarget now = FindTarget();
    if (!now.LaidOutAs(target_)) {
      throw Error(ErrorKind::kDestination, now.table.display() + " was made, altered or dropped during the copy")
          .WithHint("nothing was changed; run this again");
    }
    CatalogTable table = now.table;
    const TableState& state = change.state;
    if (now.is_new) DefineTable(table, state.schema, state.partition_by, comments_.value_or(Comments()), warnings_);
    registration_ = PrepareCommit(
        catalog(), {&table, now.is_new, now.store.get(), now.directory, now.format.get(), mode_, &written_, &change},
        warnings_);
    registration_->creates = options_.mode == WriteMode::kCreate;
    change.state.unregistered = registration_->ToJson();
  }

  void FindComments() {
    const Comments found = destination_.comments ? destination_.comments(source_name_) : Comments();
    comments_ = {found.table};
    for (const auto& [name, comment] : found.columns) comments_->columns[HiveName(name)] = comment;
  }

  Schema Named(Schema schema) const {
    if (defined_) schema = NamedAfter(std::move(schema), defined_->schema.names());
    for (Column& column : schema.columns) column.name = HiveName(column.name);
    for (std::string& name : schema.key) name = HiveName(name);
    return schema;
  }

  // A directory can be given other columns by replacing it, but a catalog's table keeps its own.
  template <class Work>
  auto WithOwnHints(Work work) const -> decltype(work()) {
    try {
      return work();
    } catch (Error& error) {
      if (!defined_ || !error.hint().contains("write it anew")) throw;
      throw std::move(error).WithHint("match the table with --columns, --rename or --partition-by, or name another");
    }
  }

  // Hive's one type of timestamp holds all three of ours, so the source's can stay, unless penstock has written another
  // kind there before.
  Type ChooseTimestamps(const Column& offered, const Type& fixed) const {
    if (!fixed.Holds(TypeId::kTimestamp)) return fixed;
    if (offered.typing == Typing::kFirm || offered.cast) {
      const bool alike = HiveTypeFor(offered, "") == HiveTypeFor({"", fixed}, "");
      if (alike && (foreign_ || !offered.type.Holds(TypeId::kTimestampTz))) return offered.type;
    } else if (foreign_ && fixed.id == TypeId::kTimestamp) {
      if (offered.type.id == TypeId::kTimestampTz) return offered.type;
      if (target_.format->name() != "avro") return {TypeId::kTimestampNanos};
    }
    return fixed;
  }

  CatalogDestination destination_;
  WriteOptions options_;
  const CancelToken* cancel_;
  std::string name_;
  std::string location_;
  TableName source_name_;
  TableTarget target_;
  std::optional<ExistingTable> defined_;
  WriteMode mode_ = WriteMode::kCreate;  // As it is applied.
  bool redoes_ = false;
  bool foreign_ = true;  // penstock has never written to the table.
  std::optional<Comments> comments_;
  std::vector<Receipt::File> written_;
  std::optional<Registration> registration_;
  std::vector<std::string> warnings_;
  std::unique_ptr<Sink> files_;
};

}  // namespace

Sinks OpenCatalogSinks(const CatalogDestination& destination, const std::vector<TableName>& tables,
                       const WriteOptions& options, const CancelToken& cancel) {
  const std::string& named = destination.place.table;
  if (tables.empty()) {
    auto sink = std::make_unique<CatalogSink>(destination, options, cancel);
    if (!named.empty()) sink->Open(named, destination.location);
    return Sinks(std::move(sink));
  }
  if (!named.empty())
    throw Error(ErrorKind::kUsage, "several tables cannot go into one").WithHint("name only their database");
  CheckHiveTables(tables | std::views::transform(JoinedName) | std::ranges::to<std::vector>());
  RequireOpenFiles(tables.size());
  Sinks sinks;
  for (const TableName& table : tables) {
    const std::string name = JoinedName(table);
    auto sink = std::make_unique<CatalogSink>(destination, options, cancel);
    sink->Open(name, destination.location.empty() ? "" : JoinPath(destination.location, HiveName(name)));
    sink->SuggestName(table);
    sinks.tables.push_back(std::move(sink));
  }
  return sinks;
}

}  // namespace penstock
