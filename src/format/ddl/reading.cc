#include "format/ddl/reading.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/ddl/parser.h"

namespace penstock {
namespace {

// Gives declared tables their schemas, and notes what speaks against the dialect.
class Typist {
 public:
  Typist(const ScriptCatalog& catalog, const DeclarationMapper& map, Reading& reading)
      : catalog_(&catalog), map_(&map), reading_(&reading), dialect_(reading.dialect) {}

  ScriptTable ToTable(const DeclaredTable& declared) {
    ScriptTable table{.name = declared.name,
                      .schema = {.columns = {}, .dialect = std::string(dialect_->name)},
                      .partition_by = declared.partition_by,
                      .is_partition = declared.is_partition,
                      .error = declared.unknown};
    if (table.error) return table;
    for (DeclaredColumn column : declared.columns) {
      if (Declaration& own = column.type.declaration; own.collation.empty() && own.character_set.empty()) {
        own.collation = declared.text_defaults.collation;
        own.character_set = declared.text_defaults.character_set;
      }
      table.comments.columns[column.name] = column.type.declaration.comment;
      try {
        table.schema.columns.push_back(ToColumn(column));
      } catch (const Error& error) {
        if (table.error) continue;
        table.error = ScriptError(column.line, Formatted("column {}: {}", Excerpt(column.name), error.what()))
                          .WithHint(error.hint());
        // What penstock cannot hold is still of this dialect.
        if (error.kind() != ErrorKind::kData) Object(Doubt::kImpossible, *table.error, column.line);
      }
    }
    table.schema.key = declared.key.columns;
    return table;
  }

 private:
  Column ToColumn(const DeclaredColumn& declared) {
    Column column = declared.computed ? Column{.name = {}, .type = {}, .typing = Typing::kUnknown} : Map(declared);
    column.name = declared.name;
    column.not_null = declared.not_null.value_or(column.not_null);
    return column;
  }

  Column Map(const DeclaredColumn& declared) {
    const Declaration& declaration = declared.type.declaration;
    const std::string unknown = "expected a type, but found " + Excerpt(declaration.text);
    const auto object = [&](Doubt doubt) {
      if (doubt <= reading_->doubt) return;
      Object(doubt, ScriptError(declared.line, Formatted("column {}: {}", Excerpt(declared.name), unknown)),
             declared.line);
    };
    if (std::optional<Column> column = (*map_)(dialect_->name, declaration, false)) {
      const std::string first = declaration.name.substr(0, declaration.name.find(' '));
      const bool several_words = first != declaration.name && declaration.name != "double precision";
      if (!dialect_->usual_types.empty() && !std::ranges::contains(dialect_->usual_types, first))
        object(dialect_->free_types ? Doubt::kUndefined : Doubt::kUnusual);
      if (declaration.quoted && dialect_->free_types) object(Doubt::kUnusual);
      // Such as "int b int", where a comma is missing.
      if (dialect_->free_types && several_words) object(Doubt::kUndefined);
      return std::move(*column);
    }
    std::optional<Column> column = dialect_->user_types ? (*map_)(dialect_->name, declaration, true) : std::nullopt;
    if (!column) throw Error(ErrorKind::kSource, unknown);
    if (catalog_->FindType(declared.type.path) != nullptr) return std::move(*column);
    // It may stand for any type.
    column->typing = Typing::kUnknown;
    object(declared.type.path.size() > 1 ? Doubt::kUnusual : Doubt::kUndefined);
    return std::move(*column);
  }

  void Object(Doubt doubt, const Error& objection, int64_t line) {
    if (doubt <= reading_->doubt) return;
    reading_->doubt = doubt;
    reading_->objection = objection;
    reading_->progress = line;
  }

  const ScriptCatalog* catalog_;
  const DeclarationMapper* map_;
  Reading* reading_;
  const DdlDialect* dialect_;
};

}  // namespace

Reading ReadAs(const DdlDialect& dialect, InputFile& file, const DeclarationMapper& map, const CancelToken& cancel) {
  Reading reading{&dialect};
  Cursor cursor(ScriptText(file, cancel), dialect);
  ScriptCatalog catalog(dialect);
  try {
    ParseStatements(cursor, catalog);
    if (cursor.foreign()) reading.doubt = Doubt::kUnusual;
    Typist typist(catalog, map, reading);
    for (const DeclaredTable& table : catalog.TakeTables()) reading.tables.push_back(typist.ToTable(table));
    if (reading.tables.empty()) reading.error = Error(ErrorKind::kSource, "expected CREATE TABLE, but found none");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    reading.error = error;
    reading.progress = cursor.position();
  }
  reading.marked = cursor.marked();
  return reading;
}

}  // namespace penstock
