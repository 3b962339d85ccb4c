#include "catalog/new_table.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/ddl/hive.h"

namespace penstock {
namespace {

// What the metastore's own database has room for, in Java's characters.
constexpr size_t kLongestColumnComment = 256;
constexpr size_t kLongestTableComment = 4000;

std::string Fitted(const std::string& comment, size_t most, const std::string& what,
                   std::vector<std::string>& warnings) {
  if (!IsUtf8(comment)) {
    warnings.push_back(Formatted("the comment on {} was left out, since it is not UTF-8", what));
    return "";
  }
  for (size_t at = 0, units = 0; at < comment.size(); ++at) {
    const auto byte = static_cast<unsigned char>(comment[at]);
    if ((byte & 0xC0) != 0x80) units += byte >= 0xF0 ? 2 : 1;
    if (units <= most) continue;
    warnings.push_back(Formatted("the comment on {} was cut to the {} characters that Hive keeps", what, most));
    return comment.substr(0, at);
  }
  return comment;
}

}  // namespace

void DefineTable(CatalogTable& table, const Schema& schema, const std::vector<std::string>& partition_by,
                 const Comments& comments, std::vector<std::string>& warnings) {
  const auto define = [&](const Column& column) {
    const std::string comment = ParameterOf(comments.columns, column.name);
    return CatalogColumn{column.name, HiveTypeFor(column, schema.dialect),
                         Fitted(comment, kLongestColumnComment, "column " + column.name, warnings)};
  };
  table.storage.columns.clear();
  table.partition_keys.clear();
  for (const Column& column : schema.columns) {
    if (!std::ranges::contains(partition_by, column.name)) table.storage.columns.push_back(define(column));
  }
  for (const std::string& name : partition_by)
    table.partition_keys.push_back(define(schema.columns[schema.IndexOf(name)]));
  // Without the parameter, in capitals, the table is managed, and dropping it deletes its files.
  table.kind = "EXTERNAL_TABLE";
  table.parameters = {{"EXTERNAL", "TRUE"}};
  if (!comments.table.empty())
    table.parameters["comment"] = Fitted(comments.table, kLongestTableComment, "the table", warnings);
}

}  // namespace penstock
