#include "db/load/new_table.h"

#include <algorithm>

#include "core/joined_name.h"

namespace penstock {

std::vector<std::string> DefineColumns(const Schema& schema, const std::vector<std::string>& key,
                                       const std::vector<std::string>& types,
                                       const std::function<std::string(const std::string&)>& quote) {
  std::vector<std::string> columns;
  for (const Column& column : schema.columns) {
    const bool in_key = std::ranges::contains(key, column.name);
    columns.push_back(quote(column.name) + ' ' + types[columns.size()] +
                      (column.not_null || in_key ? " NOT NULL" : ""));
  }
  return columns;
}

TableName NameAlone(const TableName& source, Schemas schemas) {
  return {schemas == Schemas::kKept ? source.kept_schema() : "", source.name};
}

TableName NameAmongSeveral(const TableName& source, Schemas schemas) {
  if (schemas == Schemas::kKept) return NameAlone(source, schemas);
  return {.name = JoinedName(source)};
}

}  // namespace penstock
