#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/batch.h"
#include "core/calendar.h"
#include "core/schema.h"

// Directory names of the form key=value, escaped as Hive escapes them.
namespace penstock {

inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

std::string EscapePathName(std::string_view text);

struct PartitionName {
  std::string key;
  std::optional<std::string> value;

  std::string ToString() const;
  // Nothing if the name is not of that form.
  static std::optional<PartitionName> Parse(std::string_view name);
};

// A vector of that one value, or nothing if the type does not hold it.
std::optional<Vector> ParsePartitionValue(std::string_view value, const Type& type, TimeZone zone);

// Rewrites a path of such names as we would write it for these columns, so that two spellings of one partition, such as
// month=01 and month=1, compare equal.
std::string CanonicalPartition(std::string_view path, const Schema& schema);

}  // namespace penstock
