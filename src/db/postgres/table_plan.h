#pragma once

#include <string>

#include "core/source.h"
#include "db/postgres/connection.h"

namespace penstock {

// Whether a table is read with the rows of those that inherit from it.
enum class PgHeirs : uint8_t { kIncluded, kLeftOut };

struct PgTablePlan {
  ReadPlan plan;
  std::string statement;  // Reads all of it.
};

// Checks the selection, locks what it reads, and cuts it into splits for that many connections.
PgTablePlan PlanPgTable(PgConnection& connection, const Selection& selection, const ReadOptions& options, int workers,
                        PgHeirs heirs);

}  // namespace penstock
