#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/calendar.h"
#include "core/schema.h"
#include "format/avro/header.h"
#include "format/avro/schema.h"
#include "format/common/hybrid_calendar.h"

namespace penstock {

enum class AvroMeaning : uint8_t {
  kNull,
  kBoolean,
  kInteger,
  kFloat,
  kDouble,
  kBytes,  // Or text.
  kDecimal,
  kDate,
  kTimestamp,
  kEnum,
  kList,  // Or a map.
  kStruct,
  kReals,    // A union of float and double.
  kMembers,  // Any other union of several types: a struct with a field for each.
  // The rest go through their spelling.
  kTime,
  kUuid,
  kDuration,
  kBigDecimal,
  kDecimalText,
  kTimestampText,
  kSqoopDate,
  kSqoopTime,
};

// How the values of one Avro type become ours. A union is folded into what it holds.
struct AvroReading {
  AvroMeaning meaning = AvroMeaning::kNull;
  Type type{};
  const AvroNode* node = nullptr;
  std::vector<AvroReading> children{};
  bool tagged = false;    // A union's branch comes first.
  int64_t null_tag = -1;  // The branch that is NULL.

  int64_t unit_nanos = 0;
  Calendar calendar = Calendar::kGregorian;
  std::optional<TimeZone> zone{};  // Whose clocks showed the instants that are stored.
  bool old_zone_rules = false;     // The writer converted them by java.util.TimeZone.
};

struct AvroColumn {
  Column column;  // Its source type is the first inside it that penstock does not write by default.
  std::optional<AvroReading> reading;  // Nothing if no type holds it.
  bool as_default = true;              // penstock would store it the same way.
  bool as_hive = true;                 // It would with --compat hive.
};

// The schema must outlive the result.
std::vector<AvroColumn> PlanAvroColumns(const AvroSchema& schema, const AvroHeader& header);

}  // namespace penstock
