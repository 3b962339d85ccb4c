#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/sink.h"
#include "db/load/load_connection.h"

namespace penstock {

struct MergeCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t unmatched = 0;  // Rows that `update` had nothing to apply to.
};

// Applies the rows of `scratch` to the held table, by key, as kUpsert or kUpdate. Throws if two of them have one key,
// since which came last would depend on the number of workers. The names are the table's own.
MergeCounts MergeByKey(LoadConnection& connection, const HeldTable& held, const std::string& scratch,
                       const std::vector<std::string>& columns, const std::vector<std::string>& key, WriteMode mode);

// "a", "b"; or with a prefix, s."a", s."b".
std::string NameList(const LoadConnection& connection, const std::vector<std::string>& names,
                     const std::string& prefix = "");

}  // namespace penstock
