#pragma once

#include <string>

#include "db/load/target.h"
#include "db/mysql/select.h"

// The types of columns that are loaded.
namespace penstock {

// `select` is of the whole of a table. Each column's code is its enum_field_types.
TargetTable MapMysqlTarget(const MysqlSelect& select);

enum class MysqlColumnUse : uint8_t { kValue, kKey };

// The type of a new column. Throws if MySQL has none for it.
std::string MysqlTypeFor(const Column& column, const std::string& dialect, MysqlColumnUse use);

// Throws if the column is an array.
void RequireMysqlScalar(const std::string& name, const Type& type);

}  // namespace penstock
