#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "core/formatted.h"
#include "core/text.h"
#include "db/load/merge.h"
#include "db/odbc/loader.h"
#include "db/odbc/odbc.h"
#include "db/odbc/targets.h"

namespace penstock {
namespace {

constexpr const char* kRunsTable = "_penstock_runs";
constexpr size_t kRunDigits = 8;

// With the digits that mark a run, it is within the 30 bytes that every database takes.
std::string StagingPrefix(const std::string& table) {
  uint32_t hash = 2166136261;  // FNV-1a
  for (const char c : Lower(table)) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619;
  return Formatted("_penstock_{:08x}_", hash);
}

bool IsCounter(const TargetColumn& target) { return OdbcTargetCode::Of(target).counter; }

class OdbcLoadConnection final : public LoadConnection {
 public:
  OdbcLoadConnection(const OdbcConnectionString& target, std::string run, const CancelToken& cancel)
      : connection_(target, cancel),
        dialect_(&connection_.dialect()),
        catalog_(connection_),
        types_(connection_),
        run_(std::move(run)) {
    const auto transactions = connection_.Info<SQLUSMALLINT>(SQL_TXN_CAPABLE);
    if (transactions == SQL_TC_NONE) {
      throw Error(ErrorKind::kDestination,
                  connection_.dbms() + " has no transactions, and so could not undo a failed load")
          .WithHint("copy the rows to files, and load those with the database's own tool");
    }
    ddl_commits_ = transactions != SQL_TC_ALL;
  }

  LoadTraits traits() const override {
    return {.schemas = dialect_->makes_schemas && !ddl_commits_,
            .ddl_commits = ddl_commits_,
            .text_type = dialect_->name_type,
            .savepoint = dialect_->savepoint,
            .back_to_savepoint = dialect_->rollback_to};
  }

  HeldTable Hold(const std::string& typed, const std::function<void(const std::string&)>& notify) override {
    if (!connection_.in_transaction()) {
      connection_.Begin();
      connection_.Execute(dialect_->begin_load);
    }
    OdbcTable table = catalog_.Find(typed);
    if (!dialect_->try_lock_name.empty()) {
      LockName(table.display(), notify);
      table = catalog_.Find(table.name.quoted());
    }
    const TableName& name = table.name;
    HeldTable held{name, connection_.QuoteTable(name), table.display(),
                   connection_.QuoteTable({name.schema, kRunsTable})};
    held.has_schema = catalog_.HasSchema(name.schema);
    if (table.kind.empty()) {
      RequireShortName(connection_, name.name, SQL_MAX_TABLE_NAME_LEN);
      if (ddl_commits_) held.staging_table = connection_.QuoteTable(StagingName(held));
    } else if (table.is_stored()) {
      connection_.Execute(Fill(dialect_->lock_table, held.table));
      for (const OdbcRow& why : catalog_.Ask(dialect_->why_unloadable, name)) {
        throw Error(ErrorKind::kDestination,
                    Formatted("{} {}, so ODBC cannot tell what became of its rows", held.display, why.at(0)))
            .WithHint(Formatted("load another table, or use {}:// instead", dialect_->name));
      }
      held.existing = Describe(held, held.table);
    } else {
      throw Error(ErrorKind::kDestination, Formatted("{} is a {}", held.display, table.kind))
          .WithHint("name a table with --to-table");
    }
    held.has_runs_table = catalog_.Has({name.schema, kRunsTable});
    staging_prefixes_.insert(StagingPrefix(name.name));
    stages_ |= !held.staging_table.empty();
    if (++held_ > 1 && stages_) {
      throw Error(
          ErrorKind::kDestination,
          connection_.dbms() + " commits each new table by itself, so several tables could not be all or nothing")
          .WithHint("make the tables first, or copy them one at a time");
    }

    return held;
  }

  bool Has(const TableName& name, const std::function<void(const std::string&)>& /*notify*/) override {
    return !catalog_.Find(name.quoted()).kind.empty();
  }

  // With no lock to mark a live run's, it takes only those for the same tables. A run that loses its
  // staging table fails, and changes nothing.
  void ClearStaging(const HeldTable& held) override {
    if (!ddl_commits_) return;
    for (const OdbcTable& table : catalog_.Tables(held.name.schema)) {
      const std::string& name = table.name.name;
      if (name.size() <= kRunDigits || !staging_prefixes_.contains(name.substr(0, name.size() - kRunDigits))) continue;
      ExecuteApart("DROP TABLE " + connection_.QuoteTable({held.name.schema, name}));
    }
  }

  std::string QuoteName(const std::string& name) const override { return connection_.QuoteName(name); }
  std::string QuoteText(const std::string& text) const override { return connection_.QuoteText(text); }

  int64_t Execute(const std::string& statement) override { return connection_.Execute(statement).value_or(0); }

  std::vector<std::string> QueryRow(const std::string& statement) override {
    std::vector<OdbcRow> rows = connection_.Query(statement, 1);
    return rows.empty() ? OdbcRow() : std::move(rows.front());
  }

  std::string FirstRowOf(const std::string& select) const override {
    return dialect_->limit.empty() ? select : Fill(dialect_->limit, select.substr(select.find(' ') + 1), 1);
  }

  std::string Differ(const std::string& a, const std::string& b) const override { return Fill(dialect_->differ, a, b); }

  void CreateIfMissing(const std::string& table, const std::string& definition) override {
    if (catalog_.Find(table).kind.empty()) ExecuteApart(Formatted("CREATE TABLE {} ({})", table, definition));
  }

  TargetTable Describe(const HeldTable& held, const std::string& table) override {
    return DescribeOdbcTarget(catalog_, table == held.table ? held.name : StagingName(held), *dialect_);
  }

  std::string SqlTypeFor(const Column& column, const std::string& dialect) override {
    return types_.TypeFor(column, dialect, OdbcColumnUse::kValue);
  }
  std::string SqlKeyTypeFor(const Column& column, const std::string& dialect) override {
    return types_.TypeFor(column, dialect, OdbcColumnUse::kKey);
  }

  std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                       const std::vector<Type>& types) override {
    std::vector<std::string> names;
    names.reserve(targets.size());
    for (const TargetColumn& target : targets) names.push_back(target.column.name);
    const bool counter = std::ranges::any_of(targets, IsCounter);
    // A scratch table has no counter, but the table that its rows go on to does.
    if (scratches_.contains(table)) merges_counter_[scratches_[table]] = counter;
    return StartOdbcLoad(connection_,
                         {*dialect_, table, NameList(*this, names), counter && !scratches_.contains(table)}, targets,
                         types);
  }

  // The rename commits by itself, so it is left for last.
  void PromoteStaging(const HeldTable& held, const std::string& /*key_sql*/) override {
    rename_ = Fill(dialect_->rename, held.staging_table, QuoteName(held.name.name));
  }

  std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) override {
    if (ddl_commits_ && dialect_->scratch.empty()) {
      throw Error(
          ErrorKind::kDestination,
          Formatted("penstock knows no way to make a temporary table in {} without committing", connection_.dbms()))
          .WithHint("use --mode append or replace");
    }
    const std::string scratch = dialect_->scratch.empty()
                                    ? connection_.QuoteTable({held.name.schema, Formatted("{}_{}", name, run_)})
                                    : Fill(dialect_->scratch, name);
    connection_.Execute(Fill(dialect_->create_scratch, scratch, columns_sql, held.table));
    scratches_[scratch] = held.table;
    return scratch;
  }

  void Analyze(const std::string& scratch) override { connection_.Execute(Fill(dialect_->analyze, scratch)); }

  int64_t UpdateFrom(const std::string& table, const std::string& scratch, const std::vector<std::string>& assignments,
                     const std::string& match) override {
    return Execute(Fill(dialect_->update_from, table, scratch, Join(assignments, ", "), match));
  }

  int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) override {
    const OdbcInsert insert(*dialect_, held.table, columns_sql, merges_counter_[held.table]);
    Execute(insert.before);
    const int64_t rows = Execute(insert.start + ' ' + query);
    Execute(insert.after);
    return rows;
  }

  std::vector<Referrer> Referrers(const HeldTable& held) override { return catalog_.Referrers(held.name); }

  void DeleteAll(const HeldTable& held) override {
    connection_.Execute(dialect_->before_delete);
    LoadConnection::DeleteAll(held);
  }

  std::vector<std::string> AdvanceCounters(const HeldTable& held, const std::vector<TargetColumn>& loaded) override {
    std::vector<std::string> warnings;
    for (const TargetColumn& target : loaded) {
      if (!IsCounter(target) || dialect_->counters_follow) continue;
      const std::string& name = target.column.name;
      if (dialect_->advance_counter.empty() || connection_
                                                   .Query(Fill(dialect_->advance_counter, held.table, QuoteName(name),
                                                               QuoteText(held.table), QuoteText(name)))
                                                   .empty()) {
        warnings.push_back(Formatted("the counter of column {} was not moved past the loaded values", name));
      }
    }
    return warnings;
  }

  void Commit() override {
    for (const auto& [scratch, table] : scratches_) {
      if (dialect_->scratch.empty()) connection_.Execute("DROP TABLE " + scratch);
    }
    connection_.IgnoreCancel();
    try {
      // For a staged table this commits only the run ID, which counts for nothing until the table exists.
      connection_.Commit();
      connection_.Execute(rename_);
    } catch (Error& error) {
      // Drivers do not agree on how they report a lost connection, so only a plain refusal is taken at its word.
      if (error.kind() == ErrorKind::kData) throw;
      throw std::move(error)
          .WithContext("committing, so either all of the rows are in the database or none is")
          .WithHint("look at the table before you run this again; with --run-id, a second run finds out by itself");
    }
  }

 private:
  TableName StagingName(const HeldTable& held) const {
    return {held.name.schema, StagingPrefix(held.name.name) + run_};
  }

  void LockName(const std::string& name, const std::function<void(const std::string&)>& notify) {
    // A run that has just died or been cut off may take the server a moment to notice.
    for (int tries = 0; connection_.Query(Fill(dialect_->try_lock_name, QuoteText(name))).empty(); ++tries) {
      if (tries == 50) notify("waiting for another penstock run that is loading " + name);
      std::this_thread::sleep_for(CancelToken::kCheckInterval);
    }
  }

  // Runs DDL on a connection of its own if it would end this one's transaction.
  void ExecuteApart(const std::string& statement) {
    if (ddl_commits_) {
      OdbcConnection(connection_.target(), connection_.cancel()).Execute(statement);
    } else {
      connection_.Execute(statement);
    }
  }

  OdbcConnection connection_;
  const OdbcDialect* dialect_;
  OdbcCatalog catalog_;
  OdbcTypeChooser types_;
  std::string run_;  // The same for all connections of a run.
  bool ddl_commits_ = false;
  int held_ = 0;
  bool stages_ = false;
  std::set<std::string> staging_prefixes_;
  std::map<std::string, std::string> scratches_;  // With the table that each is for.
  std::map<std::string, bool> merges_counter_;
  std::string rename_;
};

}  // namespace

LoadConnector OdbcConnector(std::string connection_string) {
  return [target = OdbcConnectionString(std::move(connection_string)), run = RandomHex(kRunDigits)](
             const CancelToken& cancel) { return std::make_unique<OdbcLoadConnection>(target, run, cancel); };
}

}  // namespace penstock
