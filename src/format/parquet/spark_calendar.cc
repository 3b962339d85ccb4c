#include "format/parquet/spark_calendar.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

namespace penstock {

Calendar CalendarOf(const parquet::FileMetaData& file, int leaf) {
  const auto& values = file.key_value_metadata();
  const auto version = ParseSparkVersion(values ? values->Get(kSparkVersionKey).ValueOr("") : "");
  if (!version) return Calendar::kGregorian;

  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
  // Timestamps with no zone came after the change, and are never in the old calendar.
  const auto* time = dynamic_cast<const parquet::TimestampLogicalType*>(column.logical_type().get());
  if (time != nullptr && !time->is_adjusted_to_utc()) return Calendar::kGregorian;
  const bool hybrid = column.physical_type() == parquet::Type::INT96
                          ? version < std::pair(3, 1) || values->Contains("org.apache.spark.legacyINT96")
                          : version < std::pair(3, 0) || values->Contains(kSparkLegacyKey);
  return hybrid ? Calendar::kHybrid : Calendar::kGregorian;
}

}  // namespace penstock
