#pragma once

#include <string>

#include "db/load/target.h"
#include "db/mysql/new_columns.h"
#include "db/mysql/select.h"

// The types of columns that are loaded.
namespace penstock {

// `select` is of the whole of a table. Each column's code is its enum_field_types.
TargetTable MapMysqlTarget(const MysqlSelect& select);

enum class MysqlColumnUse : uint8_t { kValue, kKey };

// As MysqlTypesFor(), if it were the only column.
std::string MysqlTypeFor(const Column& column, const std::string& dialect, MysqlColumnUse use);

}  // namespace penstock
