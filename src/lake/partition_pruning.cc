#include "lake/partition_pruning.h"

#include <algorithm>

#include "core/text.h"
#include "duck/batch_query.h"
#include "duck/sql_text.h"
#include "lake/constant_column.h"
#include "lake/merged_schema.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

// Its value for each file.
Vector PartitionValues(const Column& key, const FoundFiles& found, const TimeZone& zone) {
  ColumnBuilder values(key, {.zone = zone});
  values.SetTarget({key.type});
  for (const FoundFile& file : found.files) {
    NamingFile(file.path, [&] { ConstantColumn(file.FindPartition(key.name)->value, values).Append(1); });
  }
  values.Seal();
  return std::move(*values.direct());
}

bool Takes(BatchQuery& query, const std::string& condition, std::optional<Error>& refusal) {
  try {
    query.Prepare(condition, {});
    return true;
  } catch (const Error& error) {
    refusal = error;
    return false;  // It needs a column of the files, or else is refused again once they are known.
  }
}

}  // namespace

Pruned PrunePartitions(const FoundFiles& found, const std::string& where, const TimeZone& zone) {
  std::vector<Column> keys;
  for (const std::string& name : found.PartitionKeys()) {
    const auto has_key = [&](const FoundFile& file) { return file.FindPartition(name) != nullptr; };
    if (Mentions(where, name) && std::ranges::all_of(found.files, has_key))
      keys.push_back(PartitionColumnOf(found, name));
  }
  if (keys.empty()) return {found.files, where};

  BatchQuery query(keys, zone);
  std::vector<std::string> on_keys;
  std::vector<std::string> on_rows;
  std::optional<Error> refusal;
  for (const std::string& condition : SplitConjuncts(where)) {
    const bool keyed = std::ranges::any_of(keys, [&](const Column& key) { return Mentions(condition, key.name); });
    (keyed && Takes(query, condition, refusal) ? on_keys : on_rows).push_back(Enclosed(condition));
  }
  query.Prepare(Join(on_keys, " AND "), {});

  std::vector<Vector> values;
  std::vector<const Vector*> columns;
  values.reserve(keys.size());
  columns.reserve(keys.size());
  for (const Column& key : keys) columns.push_back(&values.emplace_back(PartitionValues(key, found, zone)));
  Pruned pruned{{}, Join(on_rows, " AND "), refusal};
  for (const uint32_t file : query.Run(columns, found.files.size())) pruned.files.push_back(found.files[file]);
  return pruned;
}

}  // namespace penstock
