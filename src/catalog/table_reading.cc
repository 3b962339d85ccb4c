#include "catalog/table_reading.h"

#include "core/calendar.h"
#include "core/error.h"
#include "core/formatted.h"

namespace penstock {
namespace {

std::optional<std::string> ReadPartitionValue(std::string value, const Type& type, int64_t& unparsed) {
  if (value == kNullPartition) return std::nullopt;
  if (type.id == TypeId::kString) return value;
  if (type.id == TypeId::kTimestampTz && ParseDateTime(value + 'Z')) value += 'Z';
  const bool timed = type.id == TypeId::kTimestamp;
  if (ParsePartitionValue(value, timed ? Type{TypeId::kTimestampNanos} : type, {})) return value;
  ++unparsed;
  return std::nullopt;
}

}  // namespace

std::vector<PartitionName> ReadPartitionValues(const std::vector<std::string>& values, const Schema& schema,
                                               int64_t& unparsed) {
  std::vector<PartitionName> partition;
  for (size_t i = 0; i < values.size(); ++i) {
    const Column& key = schema.columns.at(schema.columns.size() - values.size() + i);
    partition.push_back({key.name, ReadPartitionValue(values[i], key.type, unparsed)});
  }
  return partition;
}

std::shared_ptr<const Format> ReadingFormat(const FormatMaker& make, const CatalogTable& table, Schema schema,
                                            const StoredFormat& stored, size_t columns) {
  FormatOptions options{.name = stored.name, .settings = stored.settings};
  if (HasAvroSchema(table)) return make(options);
  schema.key.clear();
  schema.columns.resize(table.storage.columns.size());
  const std::vector<std::string> names = schema.names();
  if (stored.delimited()) {
    // A partition's columns are the table's by position, however many it has.
    for (size_t i = schema.columns.size(); i < columns; ++i)
      schema.columns.push_back({Formatted("field {}", i + 1), {}});
    if (columns > 0) schema.columns.resize(columns);
    options.settings["lenient"] = "true";
  }
  if (stored.delimited() || options.name == "jsonl") options.schema = std::move(schema);
  return AsHiveReads(make(options), names, stored.by_position);
}

void RefuseLzo(const std::string& path) {
  if (path.ends_with(".lzo") || path.ends_with(".lzo_deflate"))
    throw Error(ErrorKind::kSource, path + " is compressed with LZO, which penstock lacks");
}

}  // namespace penstock
