#include "db/sqlserver/sqlserver.h"

#include <algorithm>
#include <format>

#include "core/text.h"
#include "db/sql.h"
#include "db/sqlserver/locks.h"
#include "db/sqlserver/reader.h"
#include "db/sqlserver/splits.h"
#include "db/workers.h"

namespace penstock {
namespace {

constexpr const char* kWayRound = "; --no-snapshot reads in parallel all the same";
constexpr const char* kAllowSnapshots = "ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON";
constexpr const char* kBriefWait = "SET LOCK_TIMEOUT 2000";
constexpr const char* kUsualWait = "SET LOCK_TIMEOUT -1";

// What a database offers to those who want one moment of it.
enum class Moments : uint8_t {
  kNone,
  kStatements,  // READ_COMMITTED_SNAPSHOT
  kUnshared,    // A replica gives each transaction a snapshot, but ignores locks.
  kSnapshots,
  kUnchanging,  // It is read-only, or a database snapshot.
};

Moments AskMoments(SqlServerConnection& connection) {
  const TdsResult result = connection.Query(
      "SELECT snapshot_isolation_state, is_read_committed_snapshot_on, is_read_only, "
      "CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)) FROM sys.databases WHERE name = "
      "DB_NAME()");
  if (result.rows.empty()) return Moments::kNone;
  const std::vector<std::string>& row = result.rows.front();
  const bool replica = row.at(3) == "READ_ONLY" && row[2] != "1";
  if (row[2] == "1") return Moments::kUnchanging;
  if (row[0] == "1") return replica ? Moments::kUnshared : Moments::kSnapshots;
  return row[1] == "1" || replica ? Moments::kStatements : Moments::kNone;
}

std::set<std::string> UserWords(const Selection& selection) {
  std::set<std::string> words = WordsOf(selection.where + ' ' + selection.query);
  for (const Expression& expression : selection.expressions) words.merge(WordsOf(expression.sql));
  return words;
}

// Adds the words by which WhyNotRepeatable() knows the same things.
std::set<std::string> InCommonWords(std::set<std::string> words) {
  const auto translate = [&](std::initializer_list<const char*> ours, const char* common) {
    if (std::ranges::any_of(ours, [&](const char* word) { return words.contains(word); })) words.insert(common);
  };
  translate({"top", "offset", "tablesample"}, "limit");
  translate({"rand", "newid", "crypt_gen_random"}, "random");
  translate({"getdate", "getutcdate", "sysdatetime", "sysutcdatetime", "sysdatetimeoffset"}, "now");
  return words;
}

class SqlServerSource final : public Source {
 public:
  SqlServerSource(std::shared_ptr<SqlServerSettings> settings, const PasswordPrompt& prompt, const CancelToken& cancel)
      : settings_(std::move(settings)), cancel_(&cancel) {
    connections_.push_back(std::make_unique<SqlServerConnection>(*settings_, prompt, cancel));
    catalog_ = std::make_unique<SqlServerCatalog>(leader());
  }

  std::vector<Listing> List() override {
    return settings_->database.empty() ? catalog_->ListDatabases() : ListTables();
  }
  std::vector<Listing> ListTables() override { return catalog_->ListTables(); }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    moments_ = AskMoments(leader());
    SourcePlan plan;
    PlanEach(selections, plan, [&](const Selection& selection) { return Describe(selection); });
    if (has_snapshots()) leader().Execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT");

    // Sampling a key is work, so first comes the question whether the splits could be used.
    const std::string why_one = options.snapshot ? WhyOneConnection(selections) : "";
    plan.workers = options.Workers(UsualConnections(settings_->local()));
    for (size_t i = 0; plan.workers > 1 && i < selections.size(); ++i)
      PlanSplits(selects_[i], selections[i], plan.workers, why_one, plan.tables[i]);
    plan.FitWorkers();
    if (!why_one.empty()) plan.workers = 1;

    const bool shares = options.snapshot && moments_ == Moments::kSnapshots;
    if (plan.workers > 1 && shares) ShareSnapshot(selections, plan);
    if (plan.workers > 1 && !shares) OpenWorkers(plan);
    if (plan.workers == 1 && has_snapshots()) StartSnapshot(leader());
    plan.moment = DescribeMoment(plan.workers == 1 || shares, selections.size());
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& /*cancel*/) override {
    SqlServerConnection& connection = *connections_.at(worker);
    if (moments_ != Moments::kNone || !IsLoadedByUs(connection)) return MakeSqlServerReader(connection, "");
    // Without row versions, a read of the rows that this run has changed would wait for ever.
    connection.Execute("SET LOCK_TIMEOUT 10000");
    return MakeSqlServerReader(
        connection, std::format("if this run loads a table that it reads, copy by way of a file, or first run {}",
                                kAllowSnapshots));
  }

 private:
  SqlServerConnection& leader() { return *connections_.front(); }
  bool has_snapshots() const { return moments_ == Moments::kSnapshots || moments_ == Moments::kUnshared; }

  ReadPlan Describe(const Selection& selection) {
    const SqlServerSelect& select =
        selects_.emplace_back(DescribeSqlServerSelection(*catalog_, leader().place(), selection));
    ReadPlan plan{.name = "the query",
                  .schema = select.schema,
                  .splits = {{select.ToSql()}},
                  .method = "in one piece",
                  .warnings = select.warnings};
    if (select.table) {
      plan.name = select.table->display();
      plan.table = select.table->name;
    }
    if (select.is_stored()) plan.estimated_rows = catalog_->EstimateRows(*select.table);
    if (plan.estimated_rows && selection.limit) plan.estimated_rows = std::min(*plan.estimated_rows, *selection.limit);
    return plan;
  }

  // Why several connections could not see one moment; or an empty string.
  std::string WhyOneConnection(const std::vector<Selection>& selections) const {
    if (moments_ == Moments::kUnchanging) return "";
    if (moments_ == Moments::kUnshared) return "connections cannot share one moment of a replica";
    if (moments_ != Moments::kSnapshots)
      return std::format("connections can share one moment only after {}", kAllowSnapshots);
    for (size_t i = 0; i < selections.size(); ++i) {
      if (!selects_[i].is_stored()) return "connections cannot share one moment of a view or query";
      if (UserWords(selections[i]).contains("select")) return "connections cannot share one moment of a subquery";
    }
    return "";
  }

  std::string DescribeMoment(bool one_view, size_t tables) const {
    if (moments_ == Moments::kUnchanging) return "one moment: the database is read-only";
    if (!one_view) return "no shared snapshot: rows that change meanwhile may be missed or repeated";
    if (has_snapshots()) return "one snapshot";
    if (moments_ == Moments::kStatements)
      return tables == 1 ? "one snapshot" : "one snapshot for each table, but none between them";
    return "committed rows, but no snapshot, which the database does not allow: rows that change meanwhile may be "
           "missed or repeated";
  }

  // Why the selection may not be run once for each split; or an empty string.
  std::string WhyNotSplittable(const SqlServerSelect& select, const Selection& selection) {
    if (std::string why = WhyOneStatement(selection); !why.empty()) return why;
    std::set<std::string> words = UserWords(selection);
    if (select.table && select.table->view && !selection.split_by.empty()) {
      const std::string definition = leader().QueryValue(std::format("SELECT OBJECT_DEFINITION({})", select.table->id));
      if (definition.empty())
        return "the login may not see whether the view gives the same rows each time (VIEW DEFINITION)";
      words.merge(WordsOf(definition));
    }
    return WhyNotRepeatable(InCommonWords(std::move(words)));
  }

  void PlanSplits(const SqlServerSelect& select, const Selection& selection, int workers, const std::string& why_one,
                  ReadPlan& plan) {
    std::vector<SqlServerColumn> key = SqlServerRangeKey(select);
    int parts = CountSqlServerParts(plan.estimated_rows.value_or(0), workers);
    if (!selection.split_by.empty()) {
      const SqlServerColumn& column = select.Find(selection.split_by);
      if (!column.type.is_plain()) {
        throw Error(ErrorKind::kSource, std::format("--split-by {} has a type that makes no ranges", column.name))
            .WithHint("a number, a date or text suits it best");
      }
      // Without an index, each range reads the whole of the table or runs the whole of the query.
      if (parts == 1 || key.empty() || key.front().name != column.name) {
        key = {column};
        parts = workers;
      }
    } else if (!select.is_stored()) {
      plan.method = "in one piece, as a view or query is without --split-by";
    }
    if (parts == 1) return;
    std::string why = key.empty() ? "it has no clustered key to go by" : WhyNotSplittable(select, selection);
    if (why.empty() && !why_one.empty()) why = why_one + kWayRound;
    if (!why.empty()) return ReadInOnePiece(why, selection, plan);
    CutSqlServerSelect(leader(), select, key, parts, plan);
  }

  std::unique_ptr<SqlServerConnection> ConnectAgain() {
    auto connection = std::make_unique<SqlServerConnection>(*settings_, nullptr, *cancel_);
    if (connection->place().server != leader().place().server)
      throw Error(ErrorKind::kConnection, "the address leads to several servers");
    return connection;
  }

  void OpenWorkers(SourcePlan& plan) {
    ConnectWorkers(connections_, plan, [&] {
      std::unique_ptr<SqlServerConnection> connection = ConnectAgain();
      if (has_snapshots()) connection->Execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT");
      return connection;
    });
  }

  // A snapshot dates from the transaction's first read, which for a view or query is the real one.
  void StartSnapshot(SqlServerConnection& connection) const {
    connection.Execute("BEGIN TRANSACTION");
    if (selects_.front().is_stored()) connection.Query("SELECT TOP (1) 1 FROM " + selects_.front().from);
  }

  // No write to the tables can commit while `locker` holds them, so snapshots that start meanwhile agree about them.
  void StartSnapshots(SqlServerConnection& locker) {
    locker.Execute(std::format("{}; BEGIN TRANSACTION", kBriefWait));
    for (const SqlServerSelect& select : selects_)
      locker.Query(std::format("SELECT TOP (1) 1 FROM {} WITH (TABLOCK, HOLDLOCK)", select.from));
    ForEachInParallel(connections_.size(), connections_.size(), [&](size_t worker, size_t) {
      // An ALTER that waits for the locker would otherwise keep this waiting, and so the locker too.
      connections_[worker]->Execute(kBriefWait);
      StartSnapshot(*connections_[worker]);
      connections_[worker]->Execute(kUsualWait);
    });
    // This fails if the connection, and so the locks, were lost on the way.
    locker.Execute("COMMIT");
  }

  void ShareSnapshot(const std::vector<Selection>& selections, SourcePlan& plan) {
    try {
      const std::unique_ptr<SqlServerConnection> locker = ConnectAgain();
      OpenWorkers(plan);
      if (plan.workers > 1) StartSnapshots(*locker);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      connections_.resize(1);
      leader().Execute(std::format("{}; IF @@TRANCOUNT > 0 ROLLBACK", kUsualWait));
      plan.workers = 1;
      for (size_t i = 0; i < selections.size(); ++i) {
        plan.tables[i].splits = {{selects_[i].ToSql()}};
        ReadInOnePiece("the table could not be locked", selections[i], plan.tables[i]);
      }
      const std::string why =
          error.kind() == ErrorKind::kBusy
              ? "another session's work kept the table from being locked for a moment"
              : std::format("a brief lock, which lets several share one moment, failed ({})", error.what());
      plan.warnings.push_back(std::format("one connection was used, since {}{}", why, kWayRound));
    }
  }

  std::shared_ptr<SqlServerSettings> settings_;
  const CancelToken* cancel_;
  std::vector<std::unique_ptr<SqlServerConnection>> connections_;  // One for each worker.
  std::unique_ptr<SqlServerCatalog> catalog_;
  std::vector<SqlServerSelect> selects_;
  Moments moments_ = Moments::kNone;
};

}  // namespace

SourceOpener SqlServerOpener(const Url& url, PasswordPrompt prompt) {
  PrepareFreeTds();
  // The settings are shared, so that a password is asked for only once.
  return [settings = std::make_shared<SqlServerSettings>(ResolveSqlServerSettings(url)), prompt = std::move(prompt)](
             const CancelToken& cancel) { return std::make_unique<SqlServerSource>(settings, prompt, cancel); };
}

}  // namespace penstock
