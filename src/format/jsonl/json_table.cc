#include "format/jsonl/json_table.h"

#include <algorithm>

#include "core/column_choice.h"

namespace penstock {

JsonColumns::JsonColumns(JsonShape rows, const std::optional<Schema>& given,
                         const std::vector<std::string>& partition_keys)
    : FileColumns{.schema = given.value_or(Schema()), .own = given.has_value(), .guessed = !given},
      shape(std::move(rows)) {
  shape.SettleRows();
  // A script names the partition columns too, whose values are in the names of the directories.
  std::erase_if(schema.columns, [&](const Column& column) {
    return FindName(column.name, partition_keys) && !FindName(column.name, shape.names());
  });
  if (given) SetKey(schema, given->key);
  given_columns = schema.columns.size();
  whole_rows = shape.is_map() && !given;
  if (whole_rows) schema.columns.push_back({"json", shape.Decide(), Typing::kHinted});
  const std::vector<std::string> known = schema.names();
  for (size_t field = 0; field < shape.names().size(); ++field) {
    if (FindName(shape.names()[field], known)) continue;
    fields.push_back(field);
    schema.columns.push_back({shape.names()[field], shape.child(field).Decide(), Typing::kHinted});
  }
}

void JsonTable::Add(JsonShape rows) {
  const std::scoped_lock lock(mutex_);
  rows_.MergeRows(std::move(rows));
}

const JsonColumns& JsonTable::Conclude(const std::vector<std::string>& partition_keys) {
  const std::scoped_lock lock(mutex_);
  return columns_ ? *columns_ : columns_.emplace(std::exchange(rows_, {}), given_, partition_keys);
}

}  // namespace penstock
