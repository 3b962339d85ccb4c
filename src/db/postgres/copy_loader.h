#pragma once

#include <memory>

#include "db/load/load_connection.h"
#include "db/postgres/connection.h"

namespace penstock {

// Starts a COPY FROM STDIN. The server must have been told to send no notices. The connection must outlive the result.
std::unique_ptr<RowLoader> StartCopy(PgConnection& connection, const std::string& table,
                                     const std::vector<TargetColumn>& targets, const std::vector<Type>& types);

}  // namespace penstock
