#pragma once

#include <memory>
#include <vector>

#include "db/sqlserver/target.h"

namespace penstock {

// `loaded` and `types` describe the columns of the batches. The connection must outlive the loader.
std::unique_ptr<RowLoader> StartSqlServerLoad(SqlServerConnection& connection, SqlServerTarget target,
                                              const std::vector<TargetColumn>& loaded, const std::vector<Type>& types);

}  // namespace penstock
