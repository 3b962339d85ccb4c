#include "db/load/database_sink.h"

#include <algorithm>
#include <format>

#include "core/text.h"
#include "db/load/column_match.h"
#include "db/load/load_writer.h"
#include "db/load/merge.h"

namespace penstock {
namespace {

class DatabaseSink final : public Sink {
 public:
  DatabaseSink(DatabaseDestination destination, WriteOptions options, const CancelToken& cancel)
      : destination_(std::move(destination)), options_(std::move(options)), cancel_(&cancel) {
    if (!options_.partition_by.empty() || options_.mode == WriteMode::kReplacePartitions) {
      throw Error(ErrorKind::kUsage, "partitions are for table directories, not databases");
    }
    // Connecting comes first even without a name, so that a wrong password costs the source nothing.
    connection_ = destination_.connect(cancel);
    if (!destination_.table.empty()) Hold();
  }

  DatabaseSink(const DatabaseSink&) = delete;
  DatabaseSink& operator=(const DatabaseSink&) = delete;
  ~DatabaseSink() override { DropStaging(); }

  void SuggestName(const std::string& name) override {
    if (!destination_.table.empty()) return;
    if (name.empty()) throw Error(ErrorKind::kUsage, "the new table needs a name").WithHint("give one with --to-table");
    destination_.table = Quote(name, '"');
    Hold();
  }

  bool already_done() const override { return already_done_; }

  std::vector<std::optional<Type>> Accept(const Schema& schema) override {
    if (used_) StartAfresh();
    key_ = options_.key.empty() ? schema.key : options_.key;
    for (std::string& name : key_) name = schema.columns[schema.IndexOf(name)].name;
    if (!held_.existing) {
      if (options_.mode == WriteMode::kUpdate) {
        throw Error(ErrorKind::kDestination, "there is no table " + held_.display + " to update")
            .WithHint("--mode upsert would make it");
      }
      if (merges()) RequireKey();
      Definition(schema);
      return KeepSpellings(schema, std::vector<std::optional<Type>>(schema.columns.size()));
    }
    if (options_.mode == WriteMode::kCreate && HasRows(held_.table)) {
      throw Error(ErrorKind::kDestination, held_.display + " already has rows")
          .WithHint("choose --mode append, replace, upsert or update");
    }
    if (options_.mode == WriteMode::kReplace) RefuseCascades();
    if (merges() && key_.empty()) key_ = held_.existing->key;
    return KeepSpellings(schema, Match(schema, *held_.existing).fixed_types);
  }

  BatchLimits batch_limits(int /*lanes*/) const override { return {}; }

  std::unique_ptr<Writer> OpenWriter(const Schema& schema, int lanes, const CancelToken& cancel) override {
    used_ = true;
    connection_->ClearStaging();
    if (held_.ddl_commits) MakeRunsTable();
    LoadConnection* loading = connection_.get();
    std::string table = held_.table;
    if (held_.existing) {
      if (options_.mode == WriteMode::kReplace) DeleteAll();
    } else if ((lanes > 1 || held_.ddl_commits) && !held_.staging_table.empty() && TryStage(schema)) {
      loading = stager_.get();
      table = held_.staging_table;
    } else {
      loading->Execute(std::format("CREATE TABLE {} ({}{})", table, Definition(schema), KeyClause()));
    }
    const ColumnMatch match = Match(schema, held_.existing ? *held_.existing : loading->Describe(table));
    loaded_ = match.targets;
    if (held_.existing && merges())
      table = scratch_ = connection_->CreateScratch(NameList(*connection_, LoadedNames()));
    return MakeLoadWriter({table, schema, match}, *loading, staged_ ? destination_.connect : nullptr, cancel);
  }

  Published Commit(Receipt receipt) override {
    Published published{.files = {}, .warnings = {}, .table = held_.display, .loaded_bytes = receipt.loaded_bytes};
    if (staged_) connection_->PromoteStaging(NameList(*connection_, key_));
    if (!scratch_.empty()) {
      const MergeCounts counts = MergeByKey(*connection_, held_.table, scratch_, LoadedNames(), key_, options_.mode);
      published.merged = {counts.inserted, counts.updated};
      if (counts.unmatched > 0) {
        published.warnings.push_back(FormatCount(counts.unmatched, "row") + " of the source matched none in the table");
      }
    }
    if (held_.existing) published.warnings.append_range(connection_->AdvanceCounters(loaded_));
    RecordRun();
    cancel_->ThrowIfCancelled();
    connection_->Commit();
    staged_ = false;
    return published;
  }

 private:
  bool merges() const { return options_.mode == WriteMode::kUpsert || options_.mode == WriteMode::kUpdate; }
  bool HasRows(const std::string& from) const {
    return !connection_->QueryRow(std::format("SELECT 1 FROM {} LIMIT 1", from)).empty();
  }

  void Hold() {
    held_ = connection_->Hold(destination_.table, destination_.notify);
    already_done_ =
        !options_.run_id.empty() && held_.has_runs_table && held_.existing &&
        HasRows(std::format("{} WHERE table_name = {} AND run_id = {}", held_.runs_table,
                            connection_->QuoteText(held_.display), connection_->QuoteText(options_.run_id)));
  }

  void MakeRunsTable() {
    if (options_.run_id.empty() || std::exchange(held_.has_runs_table, true)) return;
    connection_->Execute(std::format("CREATE TABLE IF NOT EXISTS {} (table_name text NOT NULL, run_id text NOT NULL)",
                                     held_.runs_table));
  }

  void RecordRun() {
    if (options_.run_id.empty()) return;
    MakeRunsTable();
    const std::string name = connection_->QuoteText(held_.display);
    // What is recorded under the name of a table that was dropped says nothing of the new one.
    if (!held_.existing)
      connection_->Execute(std::format("DELETE FROM {} WHERE table_name = {}", held_.runs_table, name));
    connection_->Execute(
        std::format("INSERT INTO {} VALUES ({}, {})", held_.runs_table, name, connection_->QuoteText(options_.run_id)));
  }

  // After an attempt that was abandoned in mid-load.
  void StartAfresh() {
    DropStaging();
    connection_.reset();
    connection_ = destination_.connect(*cancel_);
    scratch_.clear();
    used_ = false;
    Hold();
  }

  bool TryStage(const Schema& schema) {
    const std::string create = std::format("CREATE TABLE {} ({}{})", held_.staging_table, Definition(schema),
                                           held_.ddl_commits ? KeyClause() : "");
    try {
      stager_ = destination_.connect(*cancel_);
      staged_ = true;
      stager_->Execute(create);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnection || held_.ddl_commits)
        throw;  // Otherwise the server has none to spare.
      stager_.reset();
      staged_ = false;
    }
    return staged_;
  }

  void DropStaging() noexcept {
    stager_.reset();
    if (!std::exchange(staged_, false)) return;
    connection_.reset();
    try {
      // This is also what Ctrl-C leads to, so it has a token of its own.
      const CancelToken uncancelled;
      const std::unique_ptr<LoadConnection> cleaner = destination_.connect(uncancelled);
      cleaner->Hold(destination_.table,
                    [](const std::string&) { throw Error(ErrorKind::kBusy, "another run has begun"); });
      cleaner->ClearStaging();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run clears it.
    }
  }

  std::string KeyClause() const {
    return key_.empty() ? "" : std::format(", PRIMARY KEY ({})", NameList(*connection_, key_));
  }

  std::string Definition(const Schema& schema) const {
    std::vector<std::string> columns;
    for (const Column& column : schema.columns) {
      const bool in_key = std::ranges::contains(key_, column.name);
      const std::string type =
          in_key ? connection_->SqlKeyTypeFor(column, schema.dialect) : connection_->SqlTypeFor(column, schema.dialect);
      columns.push_back(std::format("{} {}{}", connection_->QuoteName(column.name), type,
                                    column.not_null || in_key ? " NOT NULL" : ""));
    }
    return Join(columns, ", ");
  }

  // For a merge, also gives the key the table's spelling. NULL would match nothing, so it may not be in the key.
  ColumnMatch Match(const Schema& schema, const TargetTable& table) {
    ColumnMatch match(schema, table, options_.mode);
    if (!merges()) return match;
    RequireKey();
    loaded_ = match.targets;
    for (std::string& name : key_) {
      Column& column = match.targets[RequireName(name, LoadedNames(), "key column", ErrorKind::kDestination)].column;
      column.not_null = true;
      name = column.name;
    }
    return match;
  }

  std::vector<std::string> LoadedNames() const {
    std::vector<std::string> names;
    names.reserve(loaded_.size());
    for (const TargetColumn& target : loaded_) names.push_back(target.column.name);
    return names;
  }

  void RequireKey() const {
    if (!key_.empty()) return;
    throw Error(ErrorKind::kUsage, "neither the source nor the table has a primary key to match rows by")
        .WithHint("name the columns with --key");
  }

  void DeleteAll() const {
    connection_->DeleteAll();
    if (!HasRows(held_.table)) return;
    throw Error(ErrorKind::kDestination,
                held_.display + " cannot be emptied: a trigger keeps its rows, or other tables inherit from it")
        .WithHint("use --mode upsert, or empty it first");
  }

  // Between two databases that keep times as text, the text is the value: another spelling would be another key.
  std::vector<std::optional<Type>> KeepSpellings(const Schema& schema, std::vector<std::optional<Type>> types) const {
    for (size_t i = 0; i < types.size(); ++i) {
      const Column& column = schema.columns[i];
      const bool time_as_text = column.typing == Typing::kHinted && column.type.is_temporal() && !column.cast;
      if (time_as_text && connection_->SharesTextTimes(schema.dialect) && types[i].value_or(column.type).is_temporal())
        types[i] = Type();
    }
    return types;
  }

  void RefuseCascades() const {
    for (const std::string& other : connection_->CascadesTo()) {
      if (!HasRows(other)) continue;
      throw Error(ErrorKind::kDestination,
                  std::format("replacing the rows of {} would delete or change rows of {}, through a foreign key",
                              held_.display, other))
          .WithHint("use --mode upsert, or empty that table first");
    }
  }

  DatabaseDestination destination_;
  WriteOptions options_;
  const CancelToken* cancel_;
  std::unique_ptr<LoadConnection> connection_;  // Holds the table, and commits.
  std::unique_ptr<LoadConnection> stager_;      // Makes the staging table, which other connections must be able to see.
  HeldTable held_;
  bool already_done_ = false;
  bool used_ = false;
  bool staged_ = false;
  std::vector<std::string> key_;
  std::vector<TargetColumn> loaded_;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<Sink> OpenDatabaseSink(const DatabaseDestination& destination, const WriteOptions& options,
                                       const CancelToken& cancel) {
  return std::make_unique<DatabaseSink>(destination, options, cancel);
}

}  // namespace penstock
