#include <algorithm>
#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "db/mysql/foreign_keys.h"
#include "db/mysql/loader.h"
#include "db/mysql/mysql.h"
#include "db/mysql/publication.h"
#include "db/mysql/targets.h"

namespace penstock {
namespace {

constexpr std::string_view kStagingPrefix = "_penstock_stage_";
constexpr const char* kRunsTable = "_penstock_runs";

// A server may insist on a primary key, in our own tables too.
constexpr const char* kRowNumber = "_penstock_row bigint unsigned AUTO_INCREMENT PRIMARY KEY";

using Notify = std::function<void(const std::string&)>;
enum class Matching : uint8_t { kAnyCase, kExact };

class MysqlLoadConnection final : public LoadConnection {
 public:
  MysqlLoadConnection(MysqlSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
      : connection_(settings, prompt, cancel),
        default_database_(settings.database),
        tells_case_apart_(connection_.Query("SELECT @@lower_case_table_names").rows.at(0).at(0) == "0") {}

  LoadTraits traits() const override { return {.ddl_commits = true, .tells_case_apart = tells_case_apart_}; }

  HeldTable Hold(const std::string& typed, const Notify& notify) override {
    return HoldMatching(typed, Matching::kAnyCase, notify);
  }
  HeldTable HoldExactly(const TableName& name, const Notify& notify) override {
    return HoldMatching(name.quoted(), Matching::kExact, notify);
  }

  void ClearStaging(const HeldTable& held) override {
    for (const std::string& name : MysqlTableNames(connection_, held.name.schema)) {
      if (!name.starts_with(kStagingPrefix) || name.size() != kStagingPrefix.size() + 32 || !TryLock(name, 0)) continue;
      try {
        connection_.Query("DROP TABLE IF EXISTS " + Beside(held, name));
      } catch (const Error& error) {
        // A login that may only add rows leaves such remains to one that may drop them.
        if (error.kind() != ErrorKind::kSource) throw;
      }
      // The server counts how often a session took a lock, so this run keeps its own.
      connection_.Query(Formatted("DO RELEASE_LOCK({})", QuoteMysqlLiteral(name)));
    }
  }

  void Prepare(const HeldTable& held, const LoadIntent& intent) override {
    if (held.existing) foreign_keys_.Consider(held, intent);
    publication_.Expect(held);
  }

  bool DropOwnStaging() override {
    const CancelToken uncancelled;
    MysqlSettings settings = connection_.settings();
    MysqlConnection cleaner(settings, nullptr, uncancelled);
    if (cleaner.server() != connection_.server()) return false;
    for (const auto& [table, lock] : staging_locks_) {
      // This session keeps its locks until the server has rolled it back, which may take long.
      const std::string ours =
          Formatted("SELECT IS_USED_LOCK({0}) <=> {1} OR GET_LOCK({0}, 0)", QuoteMysqlLiteral(lock), connection_.id());
      if (cleaner.Query(ours).rows.at(0).at(0) == "1") cleaner.Query("DROP TABLE IF EXISTS " + table);
    }
    return true;
  }

  std::string QuoteName(const std::string& name) const override { return QuoteMysqlName(name); }
  std::string QuoteText(const std::string& text) const override {
    return QuoteMysqlLiteral(text) + " COLLATE utf8mb4_bin";
  }

  int64_t Execute(const std::string& statement) override { return connection_.Change(statement).rows; }

  std::vector<std::string> QueryRow(const std::string& statement) override {
    MysqlResult result = connection_.Query(statement);
    return result.rows.empty() ? std::vector<std::string>() : std::move(result.rows.front());
  }

  std::string Locking(const std::string& select) const override { return select + " FOR UPDATE"; }
  // IS NULL would take a zero date too.
  std::string IsNull(const std::string& column) const override { return column + " <=> NULL"; }
  std::string Differ(const std::string& a, const std::string& b) const override {
    return Formatted("NOT (CAST({} AS BINARY) <=> CAST({} AS BINARY))", a, b);
  }
  void CreateIfMissing(const std::string& table, const std::string& definition) override {
    LoadConnection::CreateIfMissing(table, Formatted("{}, {}", definition, kRowNumber));
  }

  TargetTable Describe(const HeldTable& /*held*/, const std::string& table) override {
    const MysqlSelect select = DescribeMysqlSelection(connection_, "", {.table = table});
    const std::string name = select.table->display();
    if (select.table->is_view())
      throw Error(ErrorKind::kDestination, name + " is a view").WithHint("name a table with --to-table");
    const std::string transactional =
        Formatted("SELECT 1 FROM information_schema.ENGINES WHERE ENGINE = {} AND TRANSACTIONS = 'YES'",
                  QuoteMysqlLiteral(select.table->engine));
    if (QueryRow(transactional).empty()) {
      throw Error(ErrorKind::kDestination,
                  Formatted("{} uses the {} engine, which could not undo a failed load", name, select.table->engine))
          .WithHint(Formatted("convert it with ALTER TABLE {} ENGINE = InnoDB", table));
    }
    return MapMysqlTarget(select);
  }

  std::string SqlTypeFor(const Column& column, const std::string& dialect) override {
    return MysqlTypeFor(column, dialect, MysqlColumnUse::kValue);
  }
  std::vector<std::string> SqlTypesFor(const Schema& schema, const std::vector<std::string>& key) override {
    return MysqlTypesFor(schema, key, [&](const std::string& expression) {
      const auto [answer, fresh] = known_.try_emplace(expression);
      if (fresh) answer->second = connection_.Try("SELECT " + expression);
      return answer->second;
    });
  }

  std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                       const std::vector<Type>& /*types*/) override {
    foreign_keys_.BeforeChanging(table);
    const std::vector<std::string> server = QueryRow("SELECT @@local_infile, @@max_allowed_packet");
    const MysqlRoute route = server.at(0) == "1" ? MysqlRoute::kLoadData : MysqlRoute::kInsert;
    return StartMysqlLoad(connection_, MysqlRowEncoder(route, table, targets), commits_, std::stoull(server.at(1)));
  }

  std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) override {
    const std::string scratch = Beside(held, name);
    Execute(Formatted("CREATE TEMPORARY TABLE {} ({}) AS SELECT {} FROM {} LIMIT 0", scratch, kRowNumber, columns_sql,
                      held.table));
    return scratch;
  }

  // ANALYZE TABLE would commit.
  void Analyze(const std::string& /*scratch*/) override {}

  int64_t UpdateFrom(const std::string& table, const std::string& scratch, const std::vector<std::string>& assignments,
                     const std::string& match) override {
    foreign_keys_.BeforeChanging(table);
    return Execute(
        Formatted("UPDATE {} AS t JOIN {} AS s ON {} SET t.{}", table, scratch, match, Join(assignments, ", t.")));
  }

  int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) override {
    foreign_keys_.BeforeChanging(held.table);
    return Execute(Formatted("INSERT INTO {} ({}) {}", held.table, columns_sql, query));
  }

  std::vector<Referrer> Referrers(const HeldTable& held) override { return foreign_keys_.Referrers(held); }

  void DeleteAll(const HeldTable& held) override {
    foreign_keys_.BeforeChanging(held.table);
    LoadConnection::DeleteAll(held);
  }

  void Commit() override {
    foreign_keys_.Verify();
    publication_.Commit();
  }

 private:
  HeldTable HoldMatching(const std::string& typed, Matching matching, const Notify& notify) {
    MysqlTable table = ParseMysqlName(connection_, default_database_, typed);
    // The staging table's name is also that of a lock, which marks it as a live run's.
    const std::string name = QuoteText(table.display());
    std::string staging = Lock(Formatted("LOWER({})", name), table, notify);
    if (matching == Matching::kExact) staging = Lock(name, table, notify);
    const std::vector<std::string> names = MysqlTableNames(connection_, table.database);
    std::optional<size_t> found = FindName(table.name, names);
    if (found && matching == Matching::kExact && names[*found] != table.name) found.reset();
    if (found) table.name = names[*found];
    HeldTable held{TableName{table.database, table.name}, table.sql(), table.display(), ""};
    held.runs_table = Beside(held, kRunsTable);
    held.staging_table = Beside(held, staging);
    held.has_runs_table = std::ranges::contains(names, kRunsTable);
    if (found) {
      AnnounceWait(held, notify);
      held.existing = Describe(held, held.table);
    } else {
      staging_locks_.emplace(held.staging_table, staging);
    }
    connection_.Query("SET autocommit = 0");
    commits_ = MysqlCommits::kNever;
    return held;
  }

  // Takes the lock that is named after this text, and returns its name.
  std::string Lock(const std::string& text_sql, const MysqlTable& table, const Notify& notify) {
    std::string lock =
        Formatted("{}{}", kStagingPrefix, QueryRow(Formatted("SELECT LEFT(SHA2({}, 256), 32)", text_sql)).at(0));
    if (TryLock(lock, 2)) return lock;
    notify("waiting for another penstock run that is loading " + table.display());
    while (!TryLock(lock, 60)) {
    }
    return lock;
  }

  void AnnounceWait(const HeldTable& held, const Notify& notify) {
    connection_.Query(Formatted("SET {}", kMysqlBriefWait));
    try {
      // The first meets read locks too, but not every login may run it.
      const std::string nothing = Formatted("SELECT 1 FROM {} LIMIT 0", held.table);
      if (!connection_.Try(Locking(nothing))) connection_.Try(nothing);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBusy) throw;
      notify("waiting for a lock that another MySQL session holds on " + held.display);
    }
    // Nothing has been changed yet, and the source may be about to lock this very table.
    connection_.Query("ROLLBACK");
    connection_.Query(Formatted("SET {}", kMysqlUsualWait));
  }

  std::string Beside(const HeldTable& held, const std::string& name) const {
    return QuoteName(held.name.schema) + '.' + QuoteName(name);
  }

  bool TryLock(const std::string& name, int seconds) {
    const std::string answer = QueryRow(Formatted("SELECT GET_LOCK({}, {})", QuoteMysqlLiteral(name), seconds)).at(0);
    if (answer.empty()) throw Error(ErrorKind::kBusy, "the wait for another penstock run was interrupted");
    return answer == "1";
  }

  MysqlConnection connection_;
  std::string default_database_;
  bool tells_case_apart_;
  MysqlForeignKeys foreign_keys_{connection_};
  MysqlPublication publication_{connection_};
  std::map<std::string, std::string> staging_locks_;  // By staging table.
  std::map<std::string, bool> known_;                 // Expressions, and whether the server took them.
  MysqlCommits commits_ = MysqlCommits::kEachStatement;
};

}  // namespace

LoadConnector MysqlConnector(const Url& url, PasswordPrompt prompt) {
  // The settings are shared, so that a password is asked for only once.
  auto settings = std::make_shared<MysqlSettings>(ResolveMysqlSettings(url));
  settings->loads = true;
  return [settings, prompt = std::move(prompt)](const CancelToken& cancel) {
    return std::make_unique<MysqlLoadConnection>(*settings, prompt, cancel);
  };
}

}  // namespace penstock
