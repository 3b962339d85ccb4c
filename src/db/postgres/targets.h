#pragma once

#include <functional>
#include <optional>
#include <string>

#include "db/load/target.h"
#include "db/postgres/connection.h"

// PostgreSQL's types, for loading.
namespace penstock {

TargetTable DescribePgTarget(PgConnection& connection, const std::string& table);

// As LoadConnection::SqlTypeFor().
std::string PgTypeFor(PgConnection& connection, const Column& column, const std::string& dialect);

// A column of the type with that name, if the destination has one.
using PgTypeFinder = std::function<std::optional<Column>(const std::string& name)>;
std::string PgTypeFor(const Column& column, const std::string& dialect, const PgTypeFinder& find_type);

}  // namespace penstock
