#include "format/ddl/parser.h"

#include "format/ddl/table_parser.h"

namespace penstock {
namespace {

// Its body may make tables of its own. Where there are batches, it has one to itself.
void SkipRoutine(Cursor& cursor, bool starts_batch) {
  static const Phrases kRoutines = "proc|procedure|function|trigger|event|definer";
  const bool batches = cursor.dialect().batches;
  if (!cursor.AtAny(kRoutines) || (batches && (!starts_batch || cursor.At("event")))) return;
  while (cursor.Peek().kind < (batches ? TokenKind::kBatchEnd : TokenKind::kStatementEnd)) cursor.Take();
}

void ParseUserType(Cursor& cursor, ScriptCatalog& catalog) {
  const bool domain = cursor.At("domain");
  const int64_t line = cursor.Take().line;
  const std::vector<std::string> path = cursor.TakeDottedName("a type");
  if (domain) cursor.TakeIf("as");
  if (!domain && !cursor.TakeIf("from")) return catalog.AddType(path, {}, line);
  DeclaredColumn like{.type = ParseType(cursor)};
  // A domain's NOT NULL is not its columns'.
  const bool not_null = !domain && cursor.At("not null");
  catalog.Expand(like);
  catalog.AddType(path, {std::move(like.type), not_null}, line);
}

void ParseCreate(Cursor& cursor, ScriptCatalog& catalog, bool starts_batch) {
  static const Phrases kKinds = "or alter|global|local|temp|temporary|unlogged|external|foreign|managed|transactional";
  const bool replaces = cursor.TakeIf("or replace");
  while (cursor.TakeAny(kKinds)) {
  }
  if (cursor.TakeIf("table")) {
    ParseCreateTable(cursor, catalog, replaces ? IfExists::kReplace : IfExists::kRefuse);
  } else if (cursor.dialect().user_types && (cursor.At("type") || cursor.At("domain"))) {
    ParseUserType(cursor, catalog);
  } else {
    SkipRoutine(cursor, starts_batch);
  }
}

void ParseDropTable(Cursor& cursor, ScriptCatalog& catalog) {
  cursor.TakeIf("if exists");
  do catalog.DropTable(cursor.TakeDottedName("a table"));
  while (cursor.TakeIf(","));
}

void ParseStatement(Cursor& cursor, ScriptCatalog& catalog) {
  const bool starts_batch = cursor.starts_batch();
  cursor.LookForMark();
  cursor.LookForForeignStatement();
  if (cursor.TakeIf("create")) {
    ParseCreate(cursor, catalog, starts_batch);
  } else if (cursor.TakeIf("alter table") || cursor.TakeIf("alter foreign table")) {
    ParseAlterTable(cursor, catalog);
  } else if (cursor.TakeIf("alter")) {
    SkipRoutine(cursor, starts_batch);
  } else if (cursor.TakeIf("drop table")) {
    ParseDropTable(cursor, catalog);
  } else if (cursor.dialect().schemas_are_databases && cursor.TakeIf("use")) {
    catalog.Use(cursor.TakeName("a database"));
  } else if (cursor.TakeIf("set search_path =") || cursor.TakeIf("set search_path to")) {
    // Before 2018, pg_dump said this where it now qualifies the names.
    if (cursor.AtName() && cursor.Peek().text != "$user") catalog.Use(cursor.TakeName("a schema"));
  } else {
    cursor.TakeIf("drop");
  }
}

// CREATE TABLE is also the name of a right, and a thing to show.
void SkipRestOfStatement(Cursor& cursor) {
  static const Phrases kRights = "grant|deny|revoke";
  static const Phrases kRenamings = "rename table|sp_rename";
  while (true) {
    cursor.SkipValues();
    if (AtStatementBoundary(cursor)) return;
    if (cursor.AtAny(kRenamings)) {
      throw ScriptError(cursor.Peek().line, "expected tables under their last names, but found a renaming")
          .WithHint("dump the tables as they are now");
    } else if (!cursor.TakeIf("grant option") && cursor.TakeAny(kRights)) {
      while (!cursor.Peek().is_end() && !cursor.At("to") && !cursor.At("from")) cursor.Take();
    } else if (!cursor.TakeIf("show create") && !AtStatementBoundary(cursor)) {
      cursor.Take();
    }
  }
}

}  // namespace

void ParseStatements(Cursor& cursor, ScriptCatalog& catalog) {
  while (cursor.Peek().kind != TokenKind::kScriptEnd) {
    ParseStatement(cursor, catalog);
    SkipRestOfStatement(cursor);
    if (cursor.Peek().is_end()) cursor.Take();
  }
}

}  // namespace penstock
