#include "db/mysql/mysql.h"

#include <algorithm>
#include <numeric>

#include "core/comments.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "db/mysql/column_type.h"
#include "db/mysql/reader.h"
#include "db/mysql/splits.h"
#include "db/sql.h"
#include "db/workers.h"

namespace penstock {
namespace {

constexpr const char* kWayRound = "; --no-snapshot reads in parallel all the same";

constexpr size_t kMostLockers = 16;

using Connections = std::vector<std::unique_ptr<MysqlConnection>>;

bool HasSnapshots(const MysqlTable& table) { return EqualsIgnoringCase(table.engine, "InnoDB"); }

std::set<std::string> UserWords(const Selection& selection) {
  std::set<std::string> words = WordsOf(selection.where + ' ' + selection.query);
  for (const Expression& expression : selection.expressions) words.merge(WordsOf(expression.sql));
  return words;
}

// Why a lock on the table would not give several connections one moment of it; or an empty string.
std::string WhyNotLockable(const MysqlSelect& select, const Selection& selection) {
  if (!select.is_stored()) return "connections cannot share one moment of a view or query";
  if (!HasSnapshots(*select.table)) return Formatted("the {} engine has no snapshots", select.table->engine);
  const std::set<std::string> words = UserWords(selection);
  if (words.contains("select") || words.contains("table")) return "connections cannot share one moment of a subquery";
  return "";
}

class MysqlSource final : public Source, public Commented {
 public:
  MysqlSource(std::shared_ptr<MysqlSettings> settings, PasswordPrompt prompt, const CancelToken& cancel)
      : settings_(std::move(settings)), prompt_(std::move(prompt)), cancel_(&cancel) {}

  std::vector<Listing> List() override {
    MysqlConnection connection(*settings_, prompt_, *cancel_);
    return settings_->database.empty() ? ListMysqlDatabases(connection)
                                       : ListMysqlTables(connection, settings_->database);
  }

  std::vector<Listing> ListTables() override {
    if (!settings_->database.empty()) return List();
    throw Error(ErrorKind::kUsage, "the URL names no database to choose tables from").WithHint("end it with /DATABASE");
  }

  Comments CommentsOf(const TableName& name) override {
    MysqlConnection connection(*settings_, prompt_, *cancel_);
    const MysqlTable table = FindMysqlTable(connection, settings_->database, name.quoted());
    Comments comments{table.is_view() ? "" : table.comment};
    for (const MysqlColumn& column : table.columns) {
      if (column.comment != kMysqlInstantComment) comments.columns[column.name] = column.comment;
    }
    return comments;
  }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    connections_.push_back(std::make_unique<MysqlConnection>(*settings_, prompt_, *cancel_));
    SourcePlan plan{.workers = options.Workers(UsualConnections(settings_->local())), .moment = "one snapshot"};
    std::string why_one;
    PlanEach(selections, plan, [&](const Selection& selection) {
      const MysqlSelect& select = selects_.emplace_back(Describe(selection, options));
      if (select.is_stored() && !HasSnapshots(*select.table)) {
        plan.moment = Formatted("one statement{}, but no snapshot: the {} engine has none",
                                selections.size() > 1 ? " for " + select.table->display() : "", select.table->engine);
      }
      if (options.snapshot && why_one.empty()) why_one = WhyNotLockable(select, selection);
      return PlanTable(select, selection, options, plan.workers);
    });
    if (options.zone.name() != TimeZone().name() && !UserWords(selections.front()).empty()) {
      plan.warnings.emplace_back("MySQL runs your SQL in UTC, whatever --timezone says");
    }
    if (plan.workers > 1 && !why_one.empty()) {
      UseOneConnection(why_one + kWayRound, selections, plan);
    } else if (plan.workers > 1) {
      OpenWorkers(selections, options, plan);
    }
    // One statement is one moment by itself.
    if (plan.workers == 1 && selections.size() > 1) StartSnapshot(leader());
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& /*cancel*/) override {
    return MakeMysqlReader(*connections_.at(worker), shared_);
  }

 private:
  MysqlConnection& leader() { return *connections_.front(); }

  MysqlSelect Describe(const Selection& selection, const ReadOptions& options) {
    leader().Query(Formatted("SET {}", kMysqlBriefWait));
    MysqlSelect select;
    bool busy = false;
    try {
      select = DescribeMysqlSelection(leader(), settings_->database, selection);
      // Describing does not wait for every lock that reading does.
      if (select.table) leader().Query(Formatted("SELECT 1 FROM {} LIMIT 0", select.from));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBusy) throw;
      options.notify("waiting for a lock that another MySQL session holds");
      busy = true;
    }
    leader().Query(Formatted("SET {}", kMysqlUsualWait));
    return busy ? DescribeMysqlSelection(leader(), settings_->database, selection) : select;
  }

  ReadPlan PlanTable(const MysqlSelect& select, const Selection& selection, const ReadOptions& options, int workers) {
    ReadPlan plan{.name = "the query", .schema = select.schema};
    if (select.table) {
      plan.name = select.table->display();
      plan.table = {select.table->database, select.table->name,
                    settings_->database.empty() || select.table->database == settings_->database};
    }
    if (select.is_stored()) {
      plan.estimated_rows = EstimateMysqlRows(leader(), select);
      if (plan.estimated_rows && selection.limit)
        plan.estimated_rows = std::min(*plan.estimated_rows, *selection.limit);
    }
    PlanSplits(select, selection, options, workers, plan);
    if (plan.splits.size() <= 1) plan.splits = {{select.ToSql()}};
    return plan;
  }

  void PlanSplits(const MysqlSelect& select, const Selection& selection, const ReadOptions& options, int workers,
                  ReadPlan& plan) {
    plan.method = "in one piece";
    const MysqlField* split_by = selection.split_by.empty() ? nullptr : &select.Field(selection.split_by);
    if (const std::string why = WhyOneStatement(selection); !why.empty()) return ReadInOnePiece(why, selection, plan);
    if (workers == 1) return;
    if (split_by == nullptr && !select.is_stored()) {
      plan.method = "in one piece, as a view or query is without --split-by";
      return;
    }
    const int parts = select.is_stored() ? CountMysqlParts(select, plan, workers) : 1;
    if (split_by == nullptr && parts == 1) return;

    const std::vector<MysqlField> key = select.is_stored() ? MysqlRangeKey(select) : std::vector<MysqlField>();
    std::string why =
        split_by == nullptr && key.empty() ? "it has no primary key to go by" : WhyNotRepeatable(select, selection);
    if (why.empty() && options.snapshot) {
      why = WhyNotLockable(select, selection);
      if (!why.empty()) why += kWayRound;
    }
    if (!why.empty()) return ReadInOnePiece(why, selection, plan);
    if (split_by == nullptr || (parts > 1 && !key.empty() && key.front().name == split_by->name)) {
      CutByPrimaryKey(leader(), select, parts, plan);
    } else {
      CutByColumn(leader(), select, *split_by, workers, plan);
    }
  }

  // A view or query is run anew for each split.
  std::string WhyNotRepeatable(const MysqlSelect& select, const Selection& selection) {
    if (select.is_stored()) return "";
    std::set<std::string> words = WordsOf(selection.query);
    if (select.table) {
      const std::vector<std::string> definition =
          leader()
              .Query(Formatted(
                  "SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
                  QuoteMysqlLiteral(select.table->database), QuoteMysqlLiteral(select.table->name)))
              .Column(0);
      words = WordsOf(Join(definition, " "));
      if (words.empty()) return "the login may not see whether the view gives the same rows each time (SHOW VIEW)";
    }
    if (words.contains("rand") || words.contains("uuid")) words.insert("random");
    for (const char* clock : {"curdate", "curtime", "sysdate", "utc_timestamp"}) {
      if (words.contains(clock)) words.insert("now");
    }
    return penstock::WhyNotRepeatable(words);
  }

  std::unique_ptr<MysqlConnection> ConnectAgain() {
    MysqlSettings settings = *settings_;
    auto connection = std::make_unique<MysqlConnection>(settings, nullptr, *cancel_);
    if (connection->server() != leader().server())
      throw Error(ErrorKind::kConnection, "the address leads to several servers");
    return connection;
  }

  void ConnectWorkers(SourcePlan& plan) {
    penstock::ConnectWorkers(connections_, plan, [&] { return ConnectAgain(); });
  }

  void StartSnapshot(MysqlConnection& connection) const {
    connection.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    // Keeps ALTER and TRUNCATE, which ignore snapshots, waiting until the transaction ends.
    for (const MysqlSelect& select : selects_) connection.Query(Formatted("SELECT 1 FROM {} LIMIT 0", select.from));
  }

  // No write to a table can commit while it is locked, so snapshots that start meanwhile agree about it. Starting one
  // would end a connection's own locks, hence connections apart. Each locks one table: to wait for a second while
  // holding the first could be a deadlock, which the server would settle by failing the application's transaction.
  void StartSnapshots(const Connections& lockers, const std::vector<size_t>& tables) {
    ForEachInParallel(lockers.size(), lockers.size(), [&](size_t i, size_t) {
      // Only without autocommit does InnoDB lock a table too, and on MariaDB only that waits for open transactions.
      lockers[i]->Query(Formatted("SET autocommit = 0, innodb_table_locks = 1, {}", kMysqlBriefWait));
      lockers[i]->Query(Formatted("LOCK TABLES {} READ", selects_[tables[i]].from));
    });
    const size_t readers = connections_.size() + (shared_.connection ? 1 : 0);
    ForEachInParallel(readers, readers, [&](size_t i, size_t) {
      MysqlConnection& reader = i < connections_.size() ? *connections_[i] : *shared_.connection;
      reader.Query(Formatted("SET {}", kMysqlBriefWait));
      StartSnapshot(reader);
    });
    // This fails if the connection, and so the lock, was lost on the way.
    for (const auto& locker : lockers) locker->Query("UNLOCK TABLES");
  }

  // The largest tables are locked, and any worker can read them. The rest need no lock, since one snapshot reads them.
  void ShareOneMoment(const std::vector<Selection>& selections, SourcePlan& plan) {
    Connections lockers;
    lockers.push_back(ConnectAgain());
    if (selects_.size() > 1) shared_.connection = ConnectAgain();
    ConnectWorkers(plan);
    SourcePlan as_many_as_given{.workers = static_cast<int>(std::min(selects_.size(), kMostLockers))};
    penstock::ConnectWorkers(lockers, as_many_as_given, [&] { return ConnectAgain(); });
    if (lockers.size() == selects_.size()) shared_.connection.reset();

    std::vector<size_t> tables(selects_.size());
    std::ranges::iota(tables, 0);
    std::ranges::stable_sort(tables, std::greater(), [&](size_t table) {
      return std::pair(plan.tables[table].splits.size(), selects_[table].table->bytes);
    });
    StartSnapshots(lockers, tables);
    for (const size_t table : std::span(tables).subspan(lockers.size())) {
      ReadPlan& read = plan.tables[table];
      if (read.splits.size() > 1) ReadInOnePiece("only the largest tables are locked", selections[table], read);
      read.splits = {{selects_[table].ToSql()}};
      shared_.statements.insert(read.splits.front().statement);
    }
  }

  void UseOneConnection(const std::string& why, const std::vector<Selection>& selections, SourcePlan& plan) const {
    plan.workers = 1;
    for (size_t i = 0; i < selections.size(); ++i) {
      plan.tables[i].splits = {{selects_[i].ToSql()}};
      ReadInOnePiece(why, selections[i], plan.tables[i]);
    }
  }

  void OpenWorkers(const std::vector<Selection>& selections, const ReadOptions& options, SourcePlan& plan) {
    if (!options.snapshot) {
      plan.moment = "no shared snapshot: rows that change meanwhile may be missed or repeated";
      return ConnectWorkers(plan);
    }
    try {
      ShareOneMoment(selections, plan);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      connections_.resize(1);
      shared_.connection.reset();
      leader().Query("ROLLBACK");
      leader().Query(Formatted("SET {}", kMysqlUsualWait));
      std::string why =
          Formatted("a brief LOCK TABLES, which lets several share one moment, failed ({})", error.what());
      if (error.kind() == ErrorKind::kBusy)
        why = "another session's work kept the table from being locked for a moment";
      UseOneConnection("the table could not be locked", selections, plan);
      plan.warnings.push_back(Formatted("one connection was used, since {}{}", why, kWayRound));
    }
  }

  std::shared_ptr<MysqlSettings> settings_;
  PasswordPrompt prompt_;
  const CancelToken* cancel_;
  Connections connections_;       // One for each worker.
  MysqlSharedConnection shared_;  // For the tables that were not locked.
  std::vector<MysqlSelect> selects_;
};

}  // namespace

SourceOpener MysqlOpener(const Url& url, PasswordPrompt prompt, OddDates odd_dates) {
  // The settings are shared, so that a password is asked for only once.
  auto settings = std::make_shared<MysqlSettings>(ResolveMysqlSettings(url));
  settings->keeps_odd_dates = odd_dates == OddDates::kKept;
  return [settings, prompt = std::move(prompt)](const CancelToken& cancel) {
    return std::make_unique<MysqlSource>(settings, prompt, cancel);
  };
}

}  // namespace penstock
