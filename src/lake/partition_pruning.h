#pragma once

#include <string>
#include <vector>

#include "core/calendar.h"
#include "core/error.h"
#include "lake/file_search.h"

namespace penstock {

struct Pruned {
  std::vector<FoundFile> files;
  std::string where;               // What is left of the condition, for their rows. It may be empty.
  std::optional<Error> refusal{};  // Why a part of it that names a key is left.
};

// Leaves out, without opening them, the files whose partitions no row of which can meet the condition.
Pruned PrunePartitions(const FoundFiles& found, const std::string& where, const TimeZone& zone);

}  // namespace penstock
