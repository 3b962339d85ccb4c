#include "db/sqlserver/read_connections.h"

#include <limits>

#include "core/formatted.h"
#include "core/stopwatch.h"
#include "db/sqlserver/locks.h"
#include "db/sqlserver/reader.h"
#include "db/workers.h"

namespace penstock {
namespace {

constexpr const char* kWayRound = "; --no-snapshot reads in parallel all the same";
constexpr const char* kAllowSnapshots = "ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON";
constexpr const char* kUseSnapshots = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT";
constexpr const char* kBriefWait = "SET LOCK_TIMEOUT 2000";
constexpr double kBriefSeconds = 4;
constexpr double kNoLimit = std::numeric_limits<double>::infinity();
constexpr const char* kBoundedWait = "SET LOCK_TIMEOUT 10000";
constexpr const char* kUsualWait = "SET LOCK_TIMEOUT -1";

}  // namespace

ReadConnections::ReadConnections(SqlServerSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
    : settings_(&settings), cancel_(&cancel) {
  connections_.push_back(std::make_unique<SqlServerConnection>(settings, prompt, cancel));
}

std::string ReadConnections::ChooseMoment(ReadNeeds needs, const ReadOptions& options) {
  needs_ = std::move(needs);
  if (needs_.dirty && IsLoadedByUs(leader())) {
    throw Error(ErrorKind::kUsage,
                "with NOLOCK or READPAST, the read could see this run's own unfinished load of the database")
        .WithHint("take the hint out, or copy by way of a file");
  }
  const TdsResult database = leader().Query(
      "SELECT snapshot_isolation_state, is_read_committed_snapshot_on, is_read_only, "
      "CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)) FROM sys.databases WHERE name = "
      "DB_NAME()");
  const auto says = [&](size_t column, std::string_view value) {
    return !database.rows.empty() && database.rows.front().at(column) == value;
  };
  if (says(2, "1")) {
    moment_ = Moment::kUnchanging;
    return "";
  }
  // A replica changes, gives every statement a snapshot, and ignores locks.
  const bool replica = says(3, "READ_ONLY");
  if (says(1, "1") || replica) moment_ = Moment::kStatement;
  if (!options.snapshot) return "";
  if (needs_.memory_optimized)
    return Formatted("connections cannot share one moment of a memory-optimized table{}", kWayRound);
  if (says(0, "1")) {
    moment_ = Moment::kSnapshot;
    leader().Execute(kUseSnapshots);
  } else if (settings_->lock_tables && !replica) {
    KeepTablesLocked(options);
    return "";
  }
  if (replica || !needs_.unlockable.empty()) {
    return Formatted("connections cannot share one moment of {}{}", replica ? "a replica" : needs_.unlockable,
                     kWayRound);
  }
  if (moment_ == Moment::kSnapshot) return "";
  return Formatted("connections share one moment only after {}, or with ?lockTables=true{}", kAllowSnapshots,
                   kWayRound);
}

bool ReadConnections::FixMoment(SourcePlan& plan) {
  plan.moment = DescribeMoment(plan.workers);
  if (moment_ != Moment::kSnapshot) {
    if (plan.workers > 1) OpenWorkers(plan);
    return true;
  }
  const bool alone = plan.workers == 1;
  if (!alone && ShareSnapshot(plan)) return true;
  leader().Execute("BEGIN TRANSACTION");
  return alone;
}

std::unique_ptr<Reader> ReadConnections::OpenReader(int worker) {
  SqlServerConnection& connection = *connections_.at(worker);
  // These reads could wait for ever: for rows that this run has changed, or behind an ALTER that waits for the locker.
  const bool loaded = moment_ == Moment::kNone && IsLoadedByUs(connection);
  if (loaded || locker_) connection.Execute(kBoundedWait);
  const std::string hint =
      Formatted("if this run loads a table that it reads, copy by way of a file, or first run {}", kAllowSnapshots);
  return MakeSqlServerReader(connection, loaded ? hint : "", [this] {
    const std::scoped_lock lock(locker_mutex_);
    if (locker_ && locker_->QueryValue("SELECT XACT_STATE()") != "1") {
      throw Error(ErrorKind::kConnection, "the locks on the tables were lost").WithHint("run this again");
    }
  });
}

std::unique_ptr<SqlServerConnection> ReadConnections::ConnectAgain() {
  auto connection = std::make_unique<SqlServerConnection>(*settings_, nullptr, *cancel_);
  if (connection->place().server != leader().place().server) {
    throw Error(ErrorKind::kConnection, "the address leads to several servers");
  }
  return connection;
}

void ReadConnections::OpenWorkers(SourcePlan& plan) {
  ConnectWorkers(connections_, plan, [&] { return ConnectAgain(); });
}

void ReadConnections::LockTables(SqlServerConnection& locker, double most_seconds) const {
  const Stopwatch held;
  for (const std::string& table : needs_.tables) {
    // Meanwhile, writers to the earlier tables wait.
    if (held.seconds() > most_seconds) throw Error(ErrorKind::kBusy, "locking the tables took too long");

    locker.Query(Formatted("SELECT TOP (1) 1 FROM {} WITH (TABLOCK, HOLDLOCK)", table));
  }
}

void ReadConnections::KeepTablesLocked(const ReadOptions& options) {
  if (!needs_.unlockable.empty() || IsLoadedByUs(leader())) {
    throw Error(ErrorKind::kUsage,
                "lockTables cannot lock " +
                    (needs_.unlockable.empty() ? "a database that this run also loads" : needs_.unlockable))
        .WithHint(Formatted("take it out of the URL; for one moment, run {}", kAllowSnapshots));
  }
  locker_ = ConnectAgain();
  locker_->Execute(Formatted("{}; BEGIN TRANSACTION", kBriefWait));
  try {
    LockTables(*locker_, kNoLimit);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBusy) throw;
    options.notify("waiting for a lock that another SQL Server session holds");
    locker_->Execute(Formatted("{}; IF @@TRANCOUNT > 0 ROLLBACK; BEGIN TRANSACTION", kUsualWait));
    LockTables(*locker_, kNoLimit);
  }
  moment_ = Moment::kLocked;
}

// No write to the tables can commit while they are locked, so snapshots that start meanwhile agree about them.
bool ReadConnections::ShareSnapshot(SourcePlan& plan) {
  try {
    const std::unique_ptr<SqlServerConnection> locker = ConnectAgain();
    OpenWorkers(plan);
    locker->Execute(Formatted("{}; BEGIN TRANSACTION", kBriefWait));
    LockTables(*locker, kBriefSeconds);
    ForEachInParallel(connections_.size(), connections_.size(), [&](size_t worker, size_t) {
      // A snapshot dates from the first read. An ALTER that waits for the locker could keep that waiting for ever.
      connections_[worker]->Execute(Formatted("{}; {}; BEGIN TRANSACTION", kUseSnapshots, kBriefWait));
      connections_[worker]->Query("SELECT TOP (1) 1 FROM " + needs_.tables.front());
      connections_[worker]->Execute(kUsualWait);
    });
    // This fails if the connection, and so the locks, were lost on the way.
    locker->Execute("COMMIT");
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    connections_.resize(1);
    plan.workers = 1;
    leader().Execute(Formatted("{}; IF @@TRANCOUNT > 0 ROLLBACK", kUsualWait));
    const std::string why =
        error.kind() == ErrorKind::kBusy
            ? "another session's work kept the table from being locked for a moment"
            : Formatted("a brief lock, which lets several share one moment, failed ({})", error.what());
    plan.warnings.push_back(Formatted("one connection was used, since {}{}", why, kWayRound));
    return false;
  }
}

std::string ReadConnections::DescribeMoment(int workers) const {
  if (moment_ == Moment::kUnchanging) return "one moment: the database is read-only";
  if (needs_.dirty) return "no snapshot: NOLOCK or READPAST may miss or repeat rows, or give uncommitted ones";
  if (moment_ == Moment::kLocked) return "one moment: writers to the tables wait until the end";
  if (moment_ == Moment::kSnapshot) return "one snapshot";
  if (workers > 1) return "no shared snapshot: rows that change meanwhile may be missed or repeated";
  if (moment_ == Moment::kNone)
    return "committed rows, but no snapshot: rows that change meanwhile may be missed or repeated";
  return needs_.tables.size() == 1 ? "one snapshot" : "one snapshot for each table, but none between them";
}

}  // namespace penstock
