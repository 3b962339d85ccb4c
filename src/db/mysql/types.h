#pragma once

#include <optional>
#include <string>

#include "core/schema.h"
#include "db/mysql/connection.h"

namespace penstock {

// The column that holds every value of the field. Its `source_type` is as near as the field tells.
Column MapMysqlField(const MysqlField& field);

// Of the types whose name alone decides how they are mapped.
std::optional<enum_field_types> MysqlWireOf(std::string_view name);

// What to select so that the values of `sql` arrive unchanged. `charset` is theirs, or empty if it is not known.
std::string SelectExactly(const std::string& sql, const MysqlField& field, std::string_view charset);

}  // namespace penstock
