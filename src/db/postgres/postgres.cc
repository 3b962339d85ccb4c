#include "db/postgres/postgres.h"

#include <algorithm>

#include "core/comments.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "db/postgres/catalog.h"
#include "db/postgres/reader.h"
#include "db/postgres/table_plan.h"
#include "db/postgres/types.h"
#include "db/sql.h"

namespace penstock {
namespace {

constexpr const char* kBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;";

// Every setting is LOCAL, so that none outlives the transaction on a pooled connection.
std::string TransactionSettings(const PgConnection& connection, const TimeZone& zone) {
  std::string settings = Formatted(
      "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL TimeZone = {};"
      "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL synchronize_seqscans = off;"
      "SET LOCAL idle_in_transaction_session_timeout = 0;",
      QuotePgLiteral(zone.name()));
  // Such a database holds any bytes. We check them ourselves, and can then name the column.
  const char* encoding = PQparameterStatus(connection.get(), "server_encoding");
  if (encoding != nullptr && std::string_view(encoding) == "SQL_ASCII")
    settings += "SET LOCAL client_encoding = SQL_ASCII;";
  return settings;
}

// For splits, which would each pay for the compiler and for helper processes. With constraint_exclusion, a partition
// that is read by itself is still skipped when --where rules it out.
constexpr const char* kSplitSettings =
    "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL constraint_exclusion = on;"
    "SELECT set_config(name, 'off', true) FROM (VALUES ('jit')) v(name) WHERE current_setting(name, true) IS NOT NULL;";

std::string Today(PgConnection& connection) { return connection.Query("SELECT current_date").Text(0, 0); }

// The selected tables that another of them inherits from. Read with their heirs, they would give its rows a second
// time.
std::set<std::string> ParentsAmong(PgConnection& connection, const std::vector<Selection>& selections,
                                   std::vector<std::string>& warnings) {
  std::set<std::string> parents;
  if (selections.size() == 1) return parents;
  const auto selected = [&](const std::string& table) {
    return std::ranges::contains(selections, table, &Selection::table);
  };
  for (auto& [parent, heirs] : FindHeirs(connection)) {
    if (!selected(parent) || std::erase_if(heirs, selected) == 0) continue;
    parents.insert(parent);
    if (!heirs.empty()) warnings.push_back(Formatted("{} is copied without the rows of {}", parent, Join(heirs, ", ")));
  }
  return parents;
}

class PostgresSource final : public Source, public Commented {
 public:
  PostgresSource(std::shared_ptr<PostgresSettings> settings, PasswordPrompt prompt, Infinities infinities,
                 const CancelToken& cancel)
      : settings_(std::move(settings)), prompt_(std::move(prompt)), infinities_(infinities), cancel_(&cancel) {}

  std::vector<Listing> List() override {
    if (!settings_->names_database) settings_->keywords["dbname"] = "postgres";
    PgConnection connection(*settings_, prompt_, *cancel_);
    return settings_->names_database ? ListRelations(connection) : ListDatabases(connection);
  }

  Comments CommentsOf(const TableName& table) override {
    PgConnection connection(*settings_, prompt_, *cancel_);
    const PgResult found = connection.Query(
        "SELECT attname, description FROM pg_catalog.pg_description LEFT JOIN pg_catalog.pg_attribute ON attrelid = "
        "objoid AND attnum = objsubid WHERE objoid = $1::regclass AND classoid = 'pg_catalog.pg_class'::regclass",
        {table.quoted()});
    Comments comments;
    for (int row = 0; row < found.rows(); ++row)
      (found.IsNull(row, 0) ? comments.table : comments.columns[found.Text(row, 0)]) = found.Text(row, 1);
    return comments;
  }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    leader_ = std::make_shared<PgConnection>(*settings_, prompt_, *cancel_);
    transaction_settings_ = TransactionSettings(*leader_, options.zone);
    // The snapshot is taken before the locks are granted, and TRUNCATE does not respect snapshots.
    bool announced = false;
    for (int attempt = 0; attempt < 10; ++attempt) {
      try {
        leader_->Execute(kBegin + transaction_settings_ + (announced ? "" : "SET LOCAL lock_timeout = 2000"));
        SourcePlan plan{.workers = options.Workers(UsualConnections(settings_->local)), .moment = "one snapshot"};
        lock_all_.clear();
        const std::set<std::string> parents = ParentsAmong(*leader_, selections, plan.warnings);
        PlanEach(selections, plan, [&](const Selection& selection) {
          PgTablePlan table = PlanPgTable(*leader_, selection, options, plan.workers,
                                          parents.contains(selection.table) ? PgHeirs::kLeftOut : PgHeirs::kIncluded);
          lock_all_.push_back("EXPLAIN " + table.statement);
          return std::move(table.plan);
        });
        if (!LockedTablesChanged(*leader_)) {
          leader_->Execute("SET LOCAL lock_timeout TO DEFAULT");
          if (plan.workers > 1) Share(options, plan);
          return plan;
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kBusy || std::exchange(announced, true)) throw;
        options.notify("waiting for a lock that another PostgreSQL session holds");
      }
      leader_->Execute("ROLLBACK");
    }
    throw Error(ErrorKind::kSource, "a table keeps being truncated or rewritten").WithHint("run this again later");
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& cancel) override {
    if (worker == 0) return MakePostgresReader(leader_, infinities_);
    PostgresSettings settings = worker_settings_;
    auto connection = std::make_shared<PgConnection>(settings, nullptr, cancel);
    // An ALTER that is waiting for the leader's lock would make this wait in turn, for ever.
    connection->Execute(kBegin + import_snapshot_ + transaction_settings_ + kSplitSettings +
                        "SET LOCAL lock_timeout = 500");
    for (const std::string& statement : lock_all_) connection->Query(statement);
    connection->Execute("SET LOCAL lock_timeout TO DEFAULT");
    // Or current_date in --where would mean another day to this connection.
    if (Today(*connection) != today_) throw Error(ErrorKind::kSource, "midnight passed while they were being opened");
    return MakePostgresReader(std::move(connection), infinities_);
  }

 private:
  void Share(const ReadOptions& options, SourcePlan& plan) {
    today_ = Today(*leader_);
    leader_->Execute(kSplitSettings);
    worker_settings_ = leader_->PinnedSettings(*settings_);
    if (!options.snapshot) {
      plan.moment = "no shared snapshot: rows that change meanwhile may be missed or repeated";
    } else if (!leader_->Query("SELECT has_function_privilege('pg_catalog.pg_export_snapshot()', 'EXECUTE')")
                    .Boolean(0, 0)) {
      plan.workers = 1;
      plan.warnings.emplace_back("one connection was used, since the login may not call pg_export_snapshot()");
    } else {
      const std::string snapshot = leader_->Query("SELECT pg_catalog.pg_export_snapshot()").Text(0, 0);
      import_snapshot_ = Formatted("SET TRANSACTION SNAPSHOT {};", QuotePgLiteral(snapshot));
    }
  }

  std::shared_ptr<PostgresSettings> settings_;
  PasswordPrompt prompt_;
  Infinities infinities_;
  const CancelToken* cancel_;
  std::shared_ptr<PgConnection> leader_;
  std::vector<std::string> lock_all_;
  PostgresSettings worker_settings_;
  std::string transaction_settings_;
  std::string import_snapshot_;
  std::string today_;
};

}  // namespace

SourceOpener PostgresOpener(const Url& url, PasswordPrompt prompt, Infinities infinities) {
  // The settings are shared, so that a password is asked for only once.
  return [settings = std::make_shared<PostgresSettings>(ResolvePostgresSettings(url)), prompt = std::move(prompt),
          infinities](const CancelToken& cancel) {
    return std::make_unique<PostgresSource>(settings, prompt, infinities, cancel);
  };
}

}  // namespace penstock
