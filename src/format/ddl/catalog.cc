#include "format/ddl/catalog.h"

#include <algorithm>
#include <ranges>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

TableName ScriptCatalog::NameOf(const std::vector<std::string>& path) const {
  const bool qualified = path.size() > 1 && !path[path.size() - 2].empty();
  TableName name{qualified ? path[path.size() - 2] : schema_, path.back()};
  // Hive 2 puts one pair of quotes around both.
  if (const size_t dot = name.name.find('.'); dialect_->folds_quoted && !qualified && dot != std::string::npos)
    name = {name.name.substr(0, dot), name.name.substr(dot + 1)};
  name.default_schema = dialect_->exact_table_names ? name.schema == dialect_->default_schema
                                                    : EqualsIgnoringCase(name.schema, dialect_->default_schema);
  return name;
}

ScriptCatalog::Key ScriptCatalog::KeyOf(const std::vector<std::string>& path) const {
  const TableName name = NameOf(path);
  return dialect_->exact_table_names ? Key(name.schema, name.name) : Key(Lower(name.schema), Lower(name.name));
}

void ScriptCatalog::Charge(const Declaration& declaration, size_t name_bytes, int64_t line) {
  bytes_ += sizeof(DeclaredColumn) + name_bytes + declaration.collation.size() + declaration.character_set.size() +
            declaration.comment.size() + 3 * declaration.text.size() +
            declaration.arguments.size() * sizeof(std::string);
  if (bytes_ <= kMaxCatalogBytes) return;
  throw ScriptError(line, Formatted("expected definitions that take at most {}", FormatBytes(kMaxCatalogBytes)))
      .WithHint("script fewer tables at a time");
}

DeclaredTable* ScriptCatalog::FindTable(const std::vector<std::string>& path) {
  const auto found = tables_.find(KeyOf(path));
  return found == tables_.end() ? nullptr : &found->second.second;
}

DeclaredTable& ScriptCatalog::AddTable(const std::vector<std::string>& path, int64_t line) {
  if (const DeclaredTable* const first = FindTable(path)) {
    throw ScriptError(line, Formatted("expected a new table, but line {} has made {} already", first->line,
                                      Excerpt(first->name.display())))
        .WithHint("give each database a script of its own");
  }
  Charge({}, 2 * (schema_.size() + Join(path, ".").size()), line);
  // The bytes only grow, so they keep the order.
  return (tables_[KeyOf(path)] = {bytes_, {.name = NameOf(path), .line = line}}).second;
}

std::vector<DeclaredTable> ScriptCatalog::TakeTables() {
  std::map<size_t, DeclaredTable*> ordered;
  for (auto& [number, table] : tables_ | std::views::values) ordered[number] = &table;
  std::vector<DeclaredTable> tables;
  for (DeclaredTable* const table : ordered | std::views::values) tables.push_back(std::move(*table));
  tables_.clear();
  // A connection to the one database that a script is about would find its tables by their names alone.
  const auto beside_first = [&](const DeclaredTable& table) { return table.name.schema == tables[0].name.schema; };
  if (dialect_->schemas_are_databases && std::ranges::all_of(tables, beside_first)) {
    for (DeclaredTable& table : tables) table.name.default_schema = true;
  }
  return tables;
}

void ScriptCatalog::AddType(const std::vector<std::string>& path, UserType type, int64_t line) {
  Charge(type.base ? type.base->declaration : Declaration(), Join(path, ".").size(), line);
  types_[KeyOf(path)] = std::move(type);
}

const UserType* ScriptCatalog::FindType(const std::vector<std::string>& path) const {
  const auto found = path.empty() ? types_.end() : types_.find(KeyOf(path));
  return found == types_.end() ? nullptr : &found->second;
}

void ScriptCatalog::Expand(DeclaredColumn& column) const {
  const UserType* const type = FindType(column.type.path);
  if (type == nullptr || !type->base) return;
  const Declaration own = std::exchange(column.type, *type->base).declaration;
  Declaration& expanded = column.type.declaration;
  expanded.dimensions = std::min(expanded.dimensions + own.dimensions, 2);
  if (!own.collation.empty()) expanded.collation = own.collation;
  if (type->not_null && !column.not_null) column.not_null = true;
}

DeclaredColumn* ScriptCatalog::FindColumn(DeclaredTable& table, const std::string& name) const {
  const auto found = std::ranges::find_if(table.columns, [&](const DeclaredColumn& column) {
    return dialect_->exact_column_names ? column.name == name : EqualsIgnoringCase(column.name, name);
  });
  return found == table.columns.end() ? nullptr : &*found;
}

DeclaredColumn& ScriptCatalog::RequireColumn(DeclaredTable& table, const std::string& name, int64_t line) const {
  if (DeclaredColumn* const column = FindColumn(table, name)) return *column;
  throw ScriptError(line, Formatted("expected a column of {}, but found {}", Excerpt(table.name.name), Excerpt(name)));
}

void ScriptCatalog::PutColumn(DeclaredTable& table, DeclaredColumn column, DeclaredColumn* old) {
  if (old == nullptr && FindColumn(table, column.name) != nullptr) {
    throw ScriptError(column.line, Formatted("expected a new column, but {} comes twice", Excerpt(column.name)));
  }
  if (old == nullptr && table.columns.size() == kMaxTableColumns) {
    throw ScriptError(column.line, Formatted("expected at most {} columns", FormatCount(kMaxTableColumns)));
  }
  Expand(column);
  Charge(column.type.declaration, column.name.size(), column.line);
  if (column.key) SetKey(table, *std::exchange(column.key, std::nullopt));
  (old != nullptr ? *old : table.columns.emplace_back()) = std::move(column);
}

void ScriptCatalog::SetKey(DeclaredTable& table, PrimaryKey key) {
  if (!table.key.columns.empty() && table.key.columns != key.columns) {
    throw ScriptError(key.line, Formatted("expected one primary key, but line {} has given another", table.key.line));
  }
  table.key = std::move(key);
}

void ScriptCatalog::SettleKey(DeclaredTable& table, bool not_null) const {
  if (table.unknown) return;
  std::vector<std::string> names;
  for (const std::string& name : table.key.columns) {
    DeclaredColumn& column = RequireColumn(table, name, table.key.line);
    if (not_null) column.not_null = true;
    if (!std::ranges::contains(names, column.name)) names.push_back(column.name);
  }
  table.key.columns = std::move(names);
}

}  // namespace penstock
