#include "catalog/hive_types.h"

#include <algorithm>
#include <ranges>

#include "core/column_choice.h"
#include "core/text.h"
#include "format/ddl/hive.h"

namespace penstock {
namespace {

// Adds a type such as varchar(10) to `spelled` in penstock's own words. Throws if it is unknown.
void Respell(std::string_view leaf, std::string& spelled, std::vector<int>& lengths) {
  const size_t open = std::min(leaf.find('('), leaf.size());
  Declaration declaration{.name = Lower(Trim(leaf.substr(0, open))), .text = std::string(leaf)};
  if (open < leaf.size()) declaration.arguments = SplitList(leaf.substr(open + 1, leaf.rfind(')') - open - 1));
  const std::optional<Column> column = MapHiveDeclaration(declaration);
  if (!column) throw declaration.Expected("a type");
  spelled += column->type.ToString();
  lengths.push_back(column->type.id == TypeId::kString ? declaration.Figure(0, 0, 1, INT32_MAX) : 0);
}

}  // namespace

std::optional<HiveType> ParseHiveType(const std::string& text) try {
  HiveType parsed;
  std::string spelled;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    bool in_figures = false;
    for (end = start; end < text.size() && (in_figures || !std::string_view("<>,:").contains(text[end])); ++end)
      in_figures = text[end] == '(' || (in_figures && text[end] != ')');
    const std::string_view word = Trim(std::string_view(text).substr(start, end - start));
    const std::string mark = text.substr(end, 1);
    if (mark == ":") {
      spelled += Quote(Unquote(word, '`'), '`');
    } else if (mark == "<") {
      spelled += word;
    } else if (!word.empty()) {
      Respell(word, spelled, parsed.lengths);
    }
    spelled += mark;
  }
  parsed.type = Type::Parse(spelled);
  return parsed;
} catch (const Error&) {
  return std::nullopt;
}

FileColumns ColumnsOf(const CatalogTable& table, const Schema* recorded) {
  FileColumns columns{{.columns = {}, .dialect = recorded != nullptr ? recorded->dialect : "hive"}};
  const std::vector<std::string> known = recorded != nullptr ? recorded->names() : std::vector<std::string>();
  std::vector<CatalogColumn> all = table.storage.columns;
  all.append_range(table.partition_keys);
  for (const CatalogColumn& declared : all) {
    Column& column = columns.schema.columns.emplace_back(declared.name);
    const std::optional<HiveType> parsed = ParseHiveType(declared.type);
    if (!parsed || columns.schema.dialect == "hive") column.source_type = declared.type;
    if (!parsed) {
      columns.unreadable.push_back(declared.name);
      continue;
    }
    column.type = parsed->type;
    const std::optional<size_t> own = FindName(declared.name, known);
    if (own && EqualsIgnoringCase(HiveTypeFor(recorded->columns[*own], recorded->dialect), declared.type)) {
      column = recorded->columns[*own];
      column.name = declared.name;
    } else if (column.type.Holds(TypeId::kTimestamp) || column.type.Holds(TypeId::kTimestampTz)) {
      column.typing = Typing::kHinted;  // Hive's have nanoseconds.
    }
  }
  if (recorded != nullptr) SetKey(columns.schema, recorded->key);
  return columns;
}

}  // namespace penstock
