#pragma once

#include <memory>
#include <string>

#include "core/sink.h"
#include "db/load/column_match.h"
#include "db/load/load_connection.h"

namespace penstock {

struct LoadPlan {
  std::string table;
  Schema schema;  // Of the batches.
  ColumnMatch match;
  bool new_table;
  int64_t* loaded_rows;  // Set when the writer finishes.
};

// Checks each batch and loads it. All lanes share the load on `first`, unless `more` is given: each further lane then
// tries for a connection of its own, whose rows commit by themselves. `first` and `cancel` must outlive the writer.
std::unique_ptr<Writer> MakeLoadWriter(LoadPlan plan, LoadConnection& first, LoadConnector more,
                                       const CancelToken& cancel);

}  // namespace penstock
