#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/source.h"
#include "db/postgres/catalog.h"

namespace penstock {

// The statement that reads a selection, in the parts that splitting needs.
struct PgSelect {
  std::optional<PgRelation> relation;  // Nothing for a query.
  std::string list;
  std::string from;
  std::string where;
  std::string limit;
  std::string user_sql{};  // The condition and the expressions.

  std::string ToSql(std::string_view from_instead = {}, std::string_view condition = {}) const;
};

// What the server's planner expects of the whole statement.
struct PgForecast {
  int64_t rows = 0;
  std::set<std::string> words;    // Those of its plan, with the definitions of any views.
  std::set<std::string> scanned;  // The tables that it would read from end to end, as SCHEMA.NAME.
  bool foreign = false;
  std::set<std::string> calls{};  // The names of the functions in a view or query.
};

// Locks all that the statement reads, and checks the login's rights to it.
PgForecast Forecast(PgConnection& connection, const PgSelect& select);

// Fills in the plan's splits and method, for up to that many connections. `split_by` and `indexed` are the exact
// names of columns, or empty.
void CutIntoSplits(PgConnection& connection, const PgSelect& select, const PgForecast& forecast,
                   const std::string& split_by, const std::string& indexed, int workers, ReadPlan& plan);

}  // namespace penstock
