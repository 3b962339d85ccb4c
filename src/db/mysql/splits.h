#pragma once

#include <optional>

#include "core/source.h"
#include "db/mysql/select.h"

namespace penstock {

// The planner's guess at the rows that a selection from a table has to read.
std::optional<int64_t> EstimateMysqlRows(MysqlConnection& connection, const MysqlSelect& select);

// How many ranges of its primary key a table is worth cutting into.
int CountMysqlParts(const MysqlSelect& select, const ReadPlan& plan, int workers);

// The columns that the primary key starts with and that ranges can be made of.
std::vector<MysqlField> MysqlRangeKey(const MysqlSelect& select);

// Each sets the plan's splits and method. The bounds need not be of the moment that is read: any cover all rows.
void CutByPrimaryKey(MysqlConnection& connection, const MysqlSelect& select, int parts, ReadPlan& plan);
void CutByColumn(MysqlConnection& connection, const MysqlSelect& select, const MysqlField& field, int workers,
                 ReadPlan& plan);

}  // namespace penstock
