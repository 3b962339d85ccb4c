#include <set>
#include <thread>

#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/catalog.h"
#include "db/postgres/copy_loader.h"
#include "db/postgres/postgres.h"
#include "db/postgres/targets.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

// Advisory locks have two numbers. Ours have this one, and a hash of the table's name.
constexpr const char* kLockClass = "1885695603";
constexpr const char* kStagingPrefix = "_penstock_staging_";

// The settings are for the text that the server reads. The transaction may sit idle while other connections load.
constexpr const char* kBeginLoad =
    "BEGIN ISOLATION LEVEL READ COMMITTED;"
    "SET LOCAL client_min_messages = error; SET LOCAL TimeZone = UTC; SET LOCAL array_nulls = on;"
    "SET LOCAL idle_in_transaction_session_timeout = 0;";

using Notify = std::function<void(const std::string&)>;

// A load into a staging table, which is its own transaction.
class StagingLoader final : public RowLoader {
 public:
  StagingLoader(PgConnection& connection, std::unique_ptr<RowLoader> copy)
      : connection_(&connection), copy_(std::move(copy)) {}

  size_t Write(const Batch& batch) override { return copy_->Write(batch); }
  int64_t Finish() override {
    const int64_t rows = copy_->Finish();
    connection_->Execute("COMMIT");
    return rows;
  }

 private:
  PgConnection* connection_;
  std::unique_ptr<RowLoader> copy_;
};

class PgLoadConnection final : public LoadConnection {
 public:
  PgLoadConnection(PostgresSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
      : connection_(settings, prompt, cancel), settings_(connection_.PinnedSettings(settings)) {}

  const PostgresSettings& settings() const { return settings_; }

  LoadTraits traits() const override { return {.schemas = true, .tells_case_apart = true}; }

  HeldTable Hold(const std::string& typed, const Notify& notify) override {
    return HoldMatching(typed, nullptr, notify);
  }
  HeldTable HoldExactly(const TableName& name, const Notify& notify) override {
    return HoldMatching(name.quoted(), &name.name, notify);
  }

  void ClearStaging(const HeldTable& held) override {
    const PgResult stale = connection_.Query(R"(
SELECT substr(c.relname, length($2) + 1) FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relkind = 'r' AND c.relname ~ ('^' || $2 || '[0-9]{1,10}$') AND pg_has_role(c.relowner, 'USAGE'))",
                                             {held.name.schema, kStagingPrefix});
    if (stale.rows() == 0) return;
    // On another connection, so that it is done whatever becomes of this transaction.
    try {
      PgConnection cleaner(settings_, nullptr, connection_.cancel());
      for (const std::string& lock : stale.ColumnText(0)) {
        cleaner.ExecuteSoon("BEGIN");
        if (locks_.contains(lock) || TryLock(cleaner, lock))
          cleaner.Execute("DROP TABLE IF EXISTS " + Beside(held, kStagingPrefix + lock));
        cleaner.Execute("COMMIT");
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnection) throw;
      // The server has none to spare, so the load will not stage either.
      Execute("DROP TABLE IF EXISTS " + held.staging_table);
    }
  }

  std::string QuoteName(const std::string& name) const override { return QuotePgName(name); }
  std::string QuoteText(const std::string& text) const override { return QuotePgLiteral(text); }

  int64_t Execute(const std::string& statement) override {
    if (locks_.empty()) connection_.ExecuteSoon("SELECT");
    return std::strtoll(PQcmdTuples(connection_.Query(statement).get()), nullptr, 10);
  }

  std::vector<std::string> QueryRow(const std::string& statement) override {
    const PgResult result = connection_.Query(statement);
    std::vector<std::string> row;
    for (int i = 0; result.rows() > 0 && i < PQnfields(result.get()); ++i) row.push_back(result.Text(0, i));
    return row;
  }

  TargetTable Describe(const HeldTable& /*held*/, const std::string& table) override {
    return DescribePgTarget(connection_, table);
  }

  std::string SqlTypeFor(const Column& column, const std::string& dialect) override {
    return PgTypeFor(connection_, column, dialect);
  }

  std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                       const std::vector<Type>& types) override {
    if (!locks_.empty()) return StartCopy(connection_, table, targets, types);
    connection_.ExecuteSoon(kBeginLoad);
    return std::make_unique<StagingLoader>(connection_, StartCopy(connection_, table, targets, types));
  }

  void PromoteStaging(const HeldTable& held, const std::string& key_sql) override {
    Execute(Formatted("ALTER TABLE {} RENAME TO {}", held.staging_table, QuotePgName(held.name.name)));
    if (!key_sql.empty()) Execute(Formatted("ALTER TABLE {} ADD PRIMARY KEY ({})", held.table, key_sql));
  }

  std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) override {
    Execute(Formatted("CREATE TEMP TABLE {} ON COMMIT DROP AS SELECT {} FROM {} WITH NO DATA", name, columns_sql,
                      held.table));
    return "pg_temp." + name;
  }

  int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) override {
    return Execute(Formatted("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE {}", held.table, columns_sql, query));
  }

  std::vector<Referrer> Referrers(const HeldTable& held) override {
    // A partition's key is its root's too.
    const PgResult result = connection_.Query(R"(
WITH family AS (SELECT $1::regclass AS relid UNION SELECT relid FROM pg_partition_tree($1::regclass))
SELECT n.nspname, c.relname, bool_or(confdeltype IN ('c', 'n', 'd')), bool_and(condeferrable)
FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_class c ON c.oid = coalesce(pg_partition_root(conrelid), conrelid)
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE contype = 'f' AND confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family) GROUP BY 1, 2)",
                                              {held.table});
    std::vector<Referrer> referrers;
    referrers.reserve(result.rows());
    for (int row = 0; row < result.rows(); ++row)
      referrers.emplace_back(PgRelation{"", result.Text(row, 0), result.Text(row, 1)}.sql(), result.Boolean(row, 2),
                             result.Boolean(row, 3));
    return referrers;
  }

  // They are deleted, since TRUNCATE would lock readers out for the whole load, and show older snapshots an empty
  // table.
  std::string OwnRows(const HeldTable& held) const override {
    return (partitioned_.contains(held.table) ? "" : "ONLY ") + held.table;
  }

  // A column's own collation may ignore case.
  std::string Differ(const std::string& a, const std::string& b) const override {
    return LoadConnection::Differ(a, b) + " COLLATE \"C\"";
  }

  std::vector<std::string> AdvanceCounters(const HeldTable& held, const std::vector<TargetColumn>& loaded) override {
    std::vector<std::string> warnings;
    for (const TargetColumn& target : loaded) {
      if (!target.has_default || !target.column.type.is_integer()) continue;
      const PgResult counter = connection_.Query(R"(
SELECT s.seqrelid::regclass::text, s.seqincrement > 0 AND has_sequence_privilege(s.seqrelid, 'UPDATE') AND has_sequence_privilege(s.seqrelid, 'SELECT')
FROM pg_catalog.pg_sequence s WHERE s.seqrelid = pg_get_serial_sequence($1, $2)::regclass)",
                                                 {held.table, target.column.name});
      if (counter.rows() == 0) continue;
      if (!counter.Boolean(0, 1)) {
        warnings.push_back(
            Formatted("the counter of column {} was not moved past the loaded values", target.column.name));
        continue;
      }
      connection_.Query(Formatted("SELECT setval($1::regclass, highest) FROM (SELECT max({}) FROM {}) m(highest), {} s "
                                  "WHERE highest >= s.last_value",
                                  QuotePgName(target.column.name), held.table, counter.Text(0, 0)),
                        {counter.Text(0, 0)});
    }
    return warnings;
  }

  void Commit() override {
    const std::string transaction = connection_.Query("SELECT txid_current()").Text(0, 0);
    connection_.IgnoreCancelling();
    try {
      connection_.Execute("COMMIT");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnection || !WasCommitted(transaction)) throw;
    }
  }

 private:
  // Unless `exact` is null, only a table with that very name counts.
  HeldTable HoldMatching(const std::string& typed, const std::string* exact, const Notify& notify) {
    if (locks_.empty()) connection_.Execute(std::string(kBeginLoad) + "SET CONSTRAINTS ALL DEFERRED");
    const auto look_up = [&](const std::string& name) {
      std::optional<PgRelation> found = LookUpRelation(connection_, name);
      return found && exact != nullptr && found->name != *exact ? std::nullopt : found;
    };
    PgRelation relation = look_up(typed).value_or(PgRelation{});
    if (relation.oid.empty()) relation = NameNewRelation(connection_, typed);
    std::string lock = Lock("lower($1)", relation, notify);
    if (exact != nullptr) lock = Lock("$1", relation, notify);
    relation = look_up(relation.sql()).value_or(PgRelation{"", relation.schema, relation.name});
    HeldTable held{relation.table_name(), relation.sql(), relation.display(), ""};
    held.runs_table = Beside(held, "_penstock_runs");
    held.staging_table = Beside(held, kStagingPrefix + lock);
    const PgResult found = connection_.Query("SELECT to_regclass($1), to_regnamespace($2)",
                                             {held.runs_table, QuotePgName(relation.schema)});
    held.has_runs_table = !found.IsNull(0, 0);
    held.has_schema = !found.IsNull(0, 1);
    if (relation.oid.empty()) return held;
    if (relation.kind != 'r' && relation.kind != 'p') {
      throw Error(ErrorKind::kDestination, held.display + " is not an ordinary table")
          .WithHint("name another with --to-table");
    }
    if (relation.kind == 'p') partitioned_.insert(held.table);
    held.existing = Describe(held, held.table);
    return held;
  }

  // Takes the lock that is named after the table by this expression of $1, and returns its number.
  std::string Lock(std::string_view text_sql, const PgRelation& relation, const Notify& notify) {
    std::string lock =
        connection_.Query(Formatted("SELECT hashtext({}) & 2147483647", text_sql), {relation.display()}).Text(0, 0);
    // A run that has just died or been cut off may take the server a moment to notice.
    for (int tries = 0; !TryLock(connection_, lock); ++tries) {
      if (tries == 50) notify("waiting for another penstock run that is loading " + relation.display());
      std::this_thread::sleep_for(CancelToken::kCheckInterval);
    }
    locks_.insert(lock);
    return lock;
  }

  static std::string Beside(const HeldTable& held, const std::string& name) {
    return QuotePgName(held.name.schema) + '.' + QuotePgName(name);
  }

  static bool TryLock(PgConnection& connection, const std::string& lock) {
    return connection.Query("SELECT pg_try_advisory_xact_lock($1, $2)", {kLockClass, lock}).Boolean(0, 0);
  }

  bool WasCommitted(const std::string& transaction) {
    for (int tries = 0; tries < 50; ++tries) {
      try {
        const std::string status = PgConnection(settings_, nullptr, connection_.cancel())
                                       .Query("SELECT txid_status($1)", {transaction})
                                       .Text(0, 0);
        if (status != "in progress") return status == "committed";
      } catch (const Error&) {
        tries += 10;  // A server that is down gets less patience than a commit that is slow.
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    throw Error(ErrorKind::kConnection, "the connection was lost during the commit, which may or may not have happened")
        .WithHint(Formatted("SELECT txid_status({}) tells; with --run-id, running this again is safe either way",
                            transaction));
  }

  PgConnection connection_;
  PostgresSettings settings_;
  std::set<std::string> locks_;  // One for each held table.
  std::set<std::string> partitioned_;
};

}  // namespace

LoadConnector PostgresConnector(const Url& url, PasswordPrompt prompt) {
  // The first connection settles the server and the password for all others, which only read them.
  struct Shared {
    PostgresSettings settings;
    bool settled = false;
  };
  return [shared = std::make_shared<Shared>(ResolvePostgresSettings(url)),
          prompt = std::move(prompt)](const CancelToken& cancel) {
    PostgresSettings settings = shared->settings;
    auto connection = std::make_unique<PgLoadConnection>(settings, shared->settled ? nullptr : prompt, cancel);
    if (!shared->settled) *shared = {connection->settings(), true};
    return connection;
  };
}

}  // namespace penstock
