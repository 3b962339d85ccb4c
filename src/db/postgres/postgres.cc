#include "db/postgres/postgres.h"

#include <algorithm>
#include <format>

#include "core/parallel.h"
#include "core/text.h"
#include "db/postgres/catalog.h"
#include "db/postgres/reader.h"
#include "db/postgres/splits.h"
#include "db/postgres/types.h"
#include "db/sql.h"

namespace penstock {
namespace {

constexpr const char* kBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;";

// Every setting is LOCAL, so that none outlives the transaction on a pooled connection.
std::string TransactionSettings(const PgConnection& connection, const TimeZone& zone) {
  std::string settings = std::format(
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

class PostgresSource final : public Source {
 public:
  PostgresSource(std::shared_ptr<PostgresSettings> settings, PasswordPrompt prompt, const CancelToken& cancel)
      : settings_(std::move(settings)), prompt_(std::move(prompt)), cancel_(&cancel) {}

  std::vector<Listing> List() override {
    if (!settings_->names_database) settings_->keywords["dbname"] = "postgres";
    PgConnection connection(*settings_, prompt_, *cancel_);
    return settings_->names_database ? ListRelations(connection) : ListDatabases(connection);
  }

  ReadPlan Plan(const Selection& selection, const ReadOptions& options) override {
    leader_ = std::make_shared<PgConnection>(*settings_, prompt_, *cancel_);
    transaction_settings_ = TransactionSettings(*leader_, options.zone);
    // The snapshot is taken before the locks are granted, and TRUNCATE does not respect snapshots.
    bool announced = false;
    for (int attempt = 0; attempt < 10; ++attempt) {
      try {
        leader_->Execute(kBegin + transaction_settings_ + (announced ? "" : "SET LOCAL lock_timeout = 2000"));
        ReadPlan plan = Describe(selection);
        const PgForecast forecast = Forecast(*leader_, select_);
        plan.estimated_rows = forecast.rows;
        PlanSplits(selection, options, forecast, plan);
        if (!LockedTablesChanged(*leader_)) {
          leader_->Execute("SET LOCAL lock_timeout TO DEFAULT");
          if (plan.splits.size() > 1) Share(options, plan);
          return plan;
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kBusy || std::exchange(announced, true)) throw;
        options.notify("waiting for a lock that another PostgreSQL session holds");
      }
      leader_->Execute("ROLLBACK");
    }
    throw Error(ErrorKind::kSource, "the table keeps being truncated or rewritten").WithHint("run this again later");
  }

  std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& cancel) override {
    if (worker == 0) return MakePostgresReader(leader_);
    PostgresSettings settings = worker_settings_;
    auto connection = std::make_shared<PgConnection>(settings, nullptr, cancel);
    // An ALTER that is waiting for the leader's lock would make this wait in turn, for ever.
    connection->Execute(kBegin + import_snapshot_ + transaction_settings_ + kSplitSettings +
                        "SET LOCAL lock_timeout = 500");
    connection->Query("EXPLAIN " + select_.ToSql());
    connection->Execute("SET LOCAL lock_timeout TO DEFAULT");
    // Or current_date in --where would mean another day to this connection.
    if (Today(*connection) != today_) throw Error(ErrorKind::kSource, "midnight passed while they were being opened");
    return MakePostgresReader(std::move(connection));
  }

 private:
  // Described by itself, so that its errors are not about the SQL that we put around it.
  void CheckQuery(const std::string& query) {
    constexpr const char* kForm = "--query takes one statement, a SELECT";
    const std::string statement(StripTerminator(query));
    try {
      const PgResult description = leader_->Describe(statement);
      if (PQnparams(description.get()) > 0) {
        throw Error(ErrorKind::kUsage, "the query has a parameter, which nothing gives a value")
            .WithHint("write the value itself");
      }
    } catch (Error& error) {
      if (error.kind() == ErrorKind::kSource && statement.contains(';') && error.hint().empty())
        throw std::move(error).WithHint(kForm);
      throw;
    }
    try {
      leader_->Describe("SELECT FROM " + select_.from);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      throw Error(ErrorKind::kSource, "the query is not one that only reads rows").WithHint(kForm);
    }
  }

  ReadPlan Describe(const Selection& selection) {
    select_ = {.relation = std::nullopt,
               .list = "",
               .from = Parenthesize(StripTerminator(selection.query)) + " AS query",
               .where = selection.where,
               .limit = selection.limit ? std::format(" LIMIT {}", *selection.limit) : ""};
    constraints_ = {};
    ReadPlan plan{.name = "the query", .schema = {.columns = {}, .dialect = "postgres"}};
    if (selection.query.empty()) {
      const PgRelation& relation = select_.relation.emplace(FindRelation(*leader_, selection.table));
      select_.from = relation.sql();
      constraints_ = FindConstraints(*leader_, relation);
      plan.name = relation.display();
      plan.table = relation.name;
      if (constraints_.row_security) {
        plan.warnings.push_back(
            std::format("row security applies to {}, so only the rows that this login may see are copied", plan.name));
      }
    } else {
      CheckQuery(selection.query);
    }

    std::string list = "*";
    for (const Expression& expression : selection.expressions) list += ", " + Parenthesize(expression.sql);
    select_.user_sql = selection.where + list.substr(1);
    // Here the condition has no parentheses of ours, so one that would break out of them is a syntax error.
    const std::string where = selection.where.empty() ? "" : std::format(" WHERE true AND {}\n", selection.where);
    std::vector<PgColumn> columns =
        MapPostgresColumns(*leader_, leader_->Describe(std::format("SELECT {} FROM {}{}", list, select_.from, where)));

    const size_t own = columns.size() - selection.expressions.size();
    names_.clear();
    for (size_t i = 0; i < own; ++i) names_.push_back(columns[i].column.name);
    std::vector<std::string> items;
    for (const size_t position : ChooseColumns(names_, selection.columns)) {
      PgColumn& chosen = columns[position];
      chosen.column.not_null = std::ranges::contains(constraints_.not_null, chosen.column.name);
      items.push_back(QuotePgName(chosen.column.name) + chosen.cast);
      plan.schema.columns.push_back(chosen.column);
    }
    SetKey(plan.schema, constraints_.key);
    for (size_t i = own; i < columns.size(); ++i) {
      columns[i].column.name = selection.expressions[i - own].name;
      items.push_back(Parenthesize(selection.expressions[i - own].sql) + columns[i].cast);
      plan.schema.columns.push_back(columns[i].column);
    }
    select_.list = Join(items, ", ");
    return plan;
  }

  void PlanSplits(const Selection& selection, const ReadOptions& options, const PgForecast& forecast, ReadPlan& plan) {
    plan.workers = options.Workers(UsualConnections(settings_->local));
    const std::string split_by =
        selection.split_by.empty() ? "" : names_[RequireName(selection.split_by, names_, "column", ErrorKind::kSource)];
    std::string why = WhyOneStatement(selection);
    const bool runs_for_each_split = !split_by.empty() && (!select_.relation || select_.relation->kind == 'v');
    if (why.empty() && runs_for_each_split) why = WhyNotRepeatable(forecast.words);
    if (why.empty() && runs_for_each_split) {
      const std::string function = FindVolatileFunction(*leader_, forecast.calls);
      if (!function.empty())
        why = std::format("{}() is volatile, so it could give other rows each time it ran", function);
    }
    if (forecast.foreign && options.snapshot) why = "a snapshot cannot be shared through a foreign table";
    if (!why.empty()) {
      ReadInOnePiece(why, selection, plan);
    } else if (plan.workers == 1) {
      plan.method = "in one piece";
    } else {
      CutIntoSplits(*leader_, select_, forecast, split_by, constraints_.indexed, plan);
    }
    if (plan.splits.empty()) plan.splits.push_back({select_.ToSql()});
    plan.workers = std::min(plan.workers, static_cast<int>(plan.splits.size()));
    plan.moment = "one snapshot";
  }

  void Share(const ReadOptions& options, ReadPlan& plan) {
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
      import_snapshot_ = std::format("SET TRANSACTION SNAPSHOT {};", QuotePgLiteral(snapshot));
    }
  }

  std::shared_ptr<PostgresSettings> settings_;
  PasswordPrompt prompt_;
  const CancelToken* cancel_;
  std::shared_ptr<PgConnection> leader_;
  PgSelect select_;
  PgConstraints constraints_;
  std::vector<std::string> names_;  // Of all the table's or query's columns.
  PostgresSettings worker_settings_;
  std::string transaction_settings_;
  std::string import_snapshot_;
  std::string today_;
};

}  // namespace

SourceOpener PostgresOpener(const Url& url, PasswordPrompt prompt) {
  // The settings are shared, so that a password is asked for only once.
  return [settings = std::make_shared<PostgresSettings>(ResolvePostgresSettings(url)), prompt = std::move(prompt)](
             const CancelToken& cancel) { return std::make_unique<PostgresSource>(settings, prompt, cancel); };
}

}  // namespace penstock
