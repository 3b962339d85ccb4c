#pragma once

#include <string>

#include "db/load/target.h"
#include "db/postgres/connection.h"

// PostgreSQL's types, for loading.
namespace penstock {

TargetTable DescribePgTarget(PgConnection& connection, const std::string& table);

// As LoadConnection::SqlTypeFor().
std::string PgTypeFor(PgConnection& connection, const Column& column, const std::string& dialect);

}  // namespace penstock
