#include "db/postgres/table_plan.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/catalog.h"
#include "db/postgres/splits.h"
#include "db/postgres/types.h"
#include "db/sql.h"

namespace penstock {
namespace {

class PgPlanner {
 public:
  PgPlanner(PgConnection& connection, PgHeirs heirs) : connection_(&connection), heirs_(heirs) {}

  PgTablePlan Plan(const Selection& selection, const ReadOptions& options, int workers) {
    ReadPlan plan = Describe(selection);
    const PgForecast forecast = Forecast(*connection_, select_);
    plan.estimated_rows = forecast.rows;
    PlanSplits(selection, options, workers, forecast, plan);
    return {std::move(plan), select_.ToSql()};
  }

 private:
  // Described by itself, so that its errors are not about the SQL that we put around it.
  void CheckQuery(const std::string& query) {
    constexpr const char* kForm = "--query takes one statement, a SELECT";
    const std::string statement(StripTerminator(query));
    try {
      const PgResult description = connection_->Describe(statement);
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
      connection_->Describe("SELECT FROM " + select_.from);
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
               .limit = selection.limit ? Formatted(" LIMIT {}", *selection.limit) : ""};
    ReadPlan plan{.name = "the query", .schema = {.columns = {}, .dialect = "postgres"}};
    if (selection.query.empty()) {
      PgRelation& relation = select_.relation.emplace(FindRelation(*connection_, selection.table));
      relation.only = heirs_ == PgHeirs::kLeftOut;
      select_.from = (relation.only ? "ONLY " : "") + relation.sql();
      constraints_ = FindConstraints(*connection_, relation);
      plan.name = relation.display();
      plan.table = relation.table_name();
      if (constraints_.row_security) {
        plan.warnings.push_back(
            Formatted("row security applies to {}, so only the rows that this login may see are copied", plan.name));
      }
    } else {
      CheckQuery(selection.query);
    }

    std::string list = "*";
    for (const Expression& expression : selection.expressions) list += ", " + Parenthesize(expression.sql);
    select_.user_sql = selection.where + list.substr(1);
    // Here the condition has no parentheses of ours, so one that would break out of them is a syntax error.
    const std::string where = selection.where.empty() ? "" : Formatted(" WHERE true AND {}\n", selection.where);
    std::vector<PgColumn> columns = MapPostgresColumns(
        *connection_, connection_->Describe(Formatted("SELECT {} FROM {}{}", list, select_.from, where)));

    const size_t own = columns.size() - selection.expressions.size();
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

  void PlanSplits(const Selection& selection, const ReadOptions& options, int workers, const PgForecast& forecast,
                  ReadPlan& plan) {
    const std::string split_by =
        selection.split_by.empty() ? "" : names_[RequireName(selection.split_by, names_, "column", ErrorKind::kSource)];
    std::string why = WhyOneStatement(selection);
    const bool runs_for_each_split = !split_by.empty() && (!select_.relation || select_.relation->kind == 'v');
    if (why.empty() && runs_for_each_split) why = WhyNotRepeatable(forecast.words);
    if (why.empty() && runs_for_each_split) {
      const std::string function = FindVolatileFunction(*connection_, forecast.calls);
      if (!function.empty())
        why = Formatted("{}() is volatile, so it could give other rows each time it ran", function);
    }
    if (forecast.foreign && options.snapshot) why = "a snapshot cannot be shared through a foreign table";
    if (!why.empty()) {
      ReadInOnePiece(why, selection, plan);
    } else if (workers == 1) {
      plan.method = "in one piece";
    } else {
      CutIntoSplits(*connection_, select_, forecast, split_by, constraints_.indexed, workers, plan);
    }
    if (plan.splits.empty()) plan.splits.push_back({select_.ToSql()});
  }

  PgConnection* connection_;
  PgHeirs heirs_;
  PgSelect select_;
  PgConstraints constraints_;
  std::vector<std::string> names_;  // Of all the table's or query's columns.
};

}  // namespace

PgTablePlan PlanPgTable(PgConnection& connection, const Selection& selection, const ReadOptions& options, int workers,
                        PgHeirs heirs) {
  return PgPlanner(connection, heirs).Plan(selection, options, workers);
}

}  // namespace penstock
