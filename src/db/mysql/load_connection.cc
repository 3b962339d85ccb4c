#include <algorithm>
#include <format>

#include "core/text.h"
#include "db/mysql/loader.h"
#include "db/mysql/mysql.h"
#include "db/mysql/targets.h"

namespace penstock {
namespace {

constexpr std::string_view kStagingPrefix = "_penstock_stage_";
constexpr const char* kRunsTable = "_penstock_runs";

class MysqlLoadConnection final : public LoadConnection {
 public:
  MysqlLoadConnection(MysqlSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
      : connection_(settings, prompt, cancel), default_database_(settings.database) {}

  LoadTraits traits() const override { return {.ddl_commits = true}; }

  HeldTable Hold(const std::string& typed, const std::function<void(const std::string&)>& notify) override {
    MysqlTable table = ParseMysqlName(connection_, default_database_, typed);
    // The staging table's name is also that of the lock, which marks it as a live run's.
    const std::string staging =
        std::format("{}{}", kStagingPrefix,
                    QueryRow(std::format("SELECT LEFT(SHA2(LOWER({}), 256), 32)", QuoteText(table.display()))).at(0));
    if (!TryLock(staging, 2)) {
      notify("waiting for another penstock run that is loading " + table.display());
      while (!TryLock(staging, 60)) {
      }
    }
    const std::vector<std::string> names = MysqlTableNames(connection_, table.database);
    const std::optional<size_t> found = FindName(table.name, names);
    if (found) table.name = names[*found];
    HeldTable held{{table.database, table.name}, table.sql(), table.display(), ""};
    held.runs_table = Beside(held, kRunsTable);
    held.staging_table = Beside(held, staging);
    held.has_runs_table = std::ranges::contains(names, kRunsTable);
    if (found) held.existing = Describe(held, held.table);
    connection_.Query("SET autocommit = 0");
    commits_ = MysqlCommits::kNever;
    return held;
  }

  void ClearStaging(const HeldTable& held) override {
    for (const std::string& name : MysqlTableNames(connection_, held.name.schema)) {
      if (!name.starts_with(kStagingPrefix) || name.size() != kStagingPrefix.size() + 32 || !TryLock(name, 0)) continue;
      try {
        connection_.Query("DROP TABLE IF EXISTS " + Beside(held, name));
      } catch (const Error& error) {
        // A login that may only add rows leaves other tables' remains to one that may drop them.
        if (error.kind() != ErrorKind::kSource || Beside(held, name) == held.staging_table) throw;
      }
      // The server counts how often a session took a lock, so this run keeps its own.
      connection_.Query(std::format("DO RELEASE_LOCK({})", QuoteMysqlLiteral(name)));
    }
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

  TargetTable Describe(const HeldTable& /*held*/, const std::string& table) override {
    const MysqlSelect select = DescribeMysqlSelection(connection_, "", {.table = table});
    const std::string name = select.table->display();
    if (select.table->is_view())
      throw Error(ErrorKind::kDestination, name + " is a view").WithHint("name a table with --to-table");
    const std::string transactional =
        std::format("SELECT 1 FROM information_schema.ENGINES WHERE ENGINE = {} AND TRANSACTIONS = 'YES'",
                    QuoteMysqlLiteral(select.table->engine));
    if (QueryRow(transactional).empty()) {
      throw Error(ErrorKind::kDestination,
                  std::format("{} uses the {} engine, which could not undo a failed load", name, select.table->engine))
          .WithHint(std::format("convert it with ALTER TABLE {} ENGINE = InnoDB", table));
    }
    return MapMysqlTarget(select);
  }

  std::string SqlTypeFor(const Column& column, const std::string& dialect) override {
    return MysqlTypeFor(column, dialect, MysqlColumnUse::kValue);
  }
  std::string SqlKeyTypeFor(const Column& column, const std::string& dialect) override {
    return MysqlTypeFor(column, dialect, MysqlColumnUse::kKey);
  }

  std::unique_ptr<RowLoader> StartLoad(const std::string& table, const std::vector<TargetColumn>& targets,
                                       const std::vector<Type>& types) override {
    for (size_t i = 0; i < types.size(); ++i) RequireMysqlScalar(targets[i].column.name, types[i]);
    const MysqlRoute route =
        QueryRow("SELECT @@local_infile").at(0) == "1" ? MysqlRoute::kLoadData : MysqlRoute::kInsert;
    return StartMysqlLoad(connection_, MysqlRowEncoder(route, table, targets), commits_);
  }

  // The rename commits by itself, so it is left for last.
  void PromoteStaging(const HeldTable& held, const std::string& /*key_sql*/) override {
    renames_.push_back(std::format("{} TO {}", held.staging_table, held.table));
  }

  std::string CreateScratch(const HeldTable& held, const std::string& name, const std::string& columns_sql) override {
    const std::string scratch = Beside(held, name);
    Execute(std::format("CREATE TEMPORARY TABLE {} AS SELECT {} FROM {} LIMIT 0", scratch, columns_sql, held.table));
    return scratch;
  }

  // ANALYZE TABLE would commit.
  void Analyze(const std::string& /*scratch*/) override {}

  int64_t UpdateFrom(const std::string& table, const std::string& scratch, const std::vector<std::string>& assignments,
                     const std::string& match) override {
    return Execute(
        std::format("UPDATE {} AS t JOIN {} AS s ON {} SET t.{}", table, scratch, match, Join(assignments, ", t.")));
  }

  int64_t InsertFrom(const HeldTable& held, const std::string& columns_sql, const std::string& query) override {
    return Execute(std::format("INSERT INTO {} ({}) {}", held.table, columns_sql, query));
  }

  std::vector<Referrer> Referrers(const HeldTable& held) override {
    const MysqlResult children = connection_.Query(std::format(
        "SELECT CONSTRAINT_SCHEMA, TABLE_NAME, DELETE_RULE NOT IN ('NO ACTION', 'RESTRICT') FROM "
        "information_schema.REFERENTIAL_CONSTRAINTS WHERE UNIQUE_CONSTRAINT_SCHEMA = {} AND REFERENCED_TABLE_NAME = {}",
        QuoteMysqlLiteral(held.name.schema), QuoteMysqlLiteral(held.name.name)));
    std::vector<Referrer> referrers;
    for (const auto& row : children.rows) {
      const std::string table = QuoteName(row[0]) + '.' + QuoteName(row[1]);
      if (table != held.table) referrers.emplace_back(table, row[2] == "1");
    }
    return referrers;
  }

  void Commit() override {
    connection_.IgnoreCancel();
    try {
      // For a new table this commits only the run ID, which counts for nothing until the table exists.
      connection_.Query("COMMIT");
      if (!renames_.empty()) connection_.Query("RENAME TABLE " + Join(renames_, ", "));
    } catch (Error& error) {
      if (error.kind() != ErrorKind::kConnection) throw;
      // The server keeps no record of a transaction's fate that could be asked for.
      throw std::move(error)
          .WithContext("committing, so either all of the rows are in the table or none is")
          .WithHint("look at the table before you run this again; with --run-id, a second run finds out by itself");
    }
  }

 private:
  std::string Beside(const HeldTable& held, const std::string& name) const {
    return QuoteName(held.name.schema) + '.' + QuoteName(name);
  }

  bool TryLock(const std::string& name, int seconds) {
    const std::string answer = QueryRow(std::format("SELECT GET_LOCK({}, {})", QuoteMysqlLiteral(name), seconds)).at(0);
    if (answer.empty()) throw Error(ErrorKind::kBusy, "the wait for another penstock run was interrupted");
    return answer == "1";
  }

  MysqlConnection connection_;
  std::string default_database_;

  MysqlCommits commits_ = MysqlCommits::kEachStatement;
  std::vector<std::string> renames_;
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
