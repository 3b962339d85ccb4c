#include "format/parquet/spark_calendar.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

namespace penstock {

Calendar CalendarOf(const parquet::FileMetaData& file, int leaf) {
  const auto& values = file.key_value_metadata();
  const auto version = ParseSparkVersion(values ? values->Get(kSparkVersionKey).ValueOr("") : "");
  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
  if (!version) {
    // Hive names its schemas so. It began to record its zone when it left the old calendar, which dates may still
    // choose.
    const auto value = [&](const char* key) { return values ? values->Get(key).ValueOr("") : ""; };
    const bool old_dates = column.logical_type()->is_date() && value("writer.date.proleptic") == "false";
    const bool hybrid = file.schema()->name() == "hive_schema" && (value("writer.time.zone").empty() || old_dates);
    return hybrid ? Calendar::kHybrid : Calendar::kGregorian;
  }
  // Timestamps with no zone came after the change, and are never in the old calendar.
  const auto* time = dynamic_cast<const parquet::TimestampLogicalType*>(column.logical_type().get());
  if (time != nullptr && !time->is_adjusted_to_utc()) return Calendar::kGregorian;
  const bool hybrid = column.physical_type() == parquet::Type::INT96
                          ? version < std::pair(3, 1) || values->Contains("org.apache.spark.legacyINT96")
                          : version < std::pair(3, 0) || values->Contains(kSparkLegacyKey);
  return hybrid ? Calendar::kHybrid : Calendar::kGregorian;
}

}  // namespace penstock
