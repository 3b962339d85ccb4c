#pragma once

#include <string>
#include <vector>

#include "core/schema.h"
#include "db/postgres/connection.h"

namespace penstock {

struct PgColumn {
  Column column;
  std::string cast;  // What the server must cast it to before sending it, such as "::numeric".
};

// Maps the columns of a described statement to our types.
std::vector<PgColumn> MapPostgresColumns(PgConnection& connection, const PgResult& description);

}  // namespace penstock
