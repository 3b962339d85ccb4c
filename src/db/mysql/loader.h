#pragma once

#include <memory>

#include "db/load/load_connection.h"
#include "db/mysql/connection.h"
#include "db/mysql/row_encoder.h"

namespace penstock {

// Whether each statement of a load commits, or all belong to the connection's open transaction.
enum class MysqlCommits : uint8_t { kEachStatement, kNever };

// Sends rows in statements of bounded size. A warning, or a row that the server leaves out, is an error.
std::unique_ptr<RowLoader> StartMysqlLoad(MysqlConnection& connection, MysqlRowEncoder encoder, MysqlCommits commits,
                                          size_t max_packet_bytes);

}  // namespace penstock
