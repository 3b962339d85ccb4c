#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/sink.h"
#include "db/load/load_connection.h"

namespace penstock {

struct DatabaseDestination {
  LoadConnector connect;
  std::string table;  // As the user typed it. If it is empty, the table is named after the source.
  std::function<void(const std::string&)> notify;
};

// A new table is loaded in parallel under another name where the database allows, then indexed and renamed. Any other
// load is on one connection, so an existing table keeps its grants, indexes, triggers and views. All of the tables
// change in one transaction.
Sinks OpenDatabaseSinks(const DatabaseDestination& destination, const std::vector<TableName>& tables,
                        const WriteOptions& options, const CancelToken& cancel);

}  // namespace penstock
