#pragma once

#include <string>

#include "core/source.h"
#include "db/postgres/connection.h"

namespace penstock {

struct PgTablePlan {
  ReadPlan plan;
  std::string statement;  // Reads all of it.
};

// Checks the selection, locks what it reads, and cuts it into splits for that many connections.
PgTablePlan PlanPgTable(PgConnection& connection, const Selection& selection, const ReadOptions& options, int workers);

}  // namespace penstock
