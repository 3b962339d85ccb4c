#include "format/ddl/column_parser.h"

#include "core/formatted.h"
#include "core/text.h"
#include "core/type.h"

namespace penstock {
namespace {

const Phrases& StandardAttributes() {
  static const Phrases kAttributes =
      "default E|unique|check ()|references N ()?|match N|deferrable|not deferrable|initially N|"
      "generated always as ()|stored|virtual|"
      "on delete cascade|on delete restrict|on delete no action|on delete set null ()?|on delete set default|"
      "on update cascade|on update restrict|on update no action|on update set null|on update set default";
  return kAttributes;
}

bool ContinuesType(Cursor& cursor) {
  static const Phrases kOtherAttributes = "not|null|primary|constraint|collate";
  const DdlDialect& dialect = cursor.dialect();
  if (!dialect.free_types) return cursor.AtAny(dialect.type_words) && !cursor.At("character set");
  return cursor.AtName() && !cursor.AtAny(kOtherAttributes) && !cursor.AtAny(dialect.attributes) &&
         !cursor.AtAny(StandardAttributes());
}

// Takes a token, and adds it to the type's text.
Token TakeSpelled(Cursor& cursor, Declaration& declaration) {
  if (declaration.text.size() > kMaxTypeBytes || cursor.Peek().text.size() >= kMaxTokenBytes) {
    throw ScriptError(cursor.Peek().line, "expected a type of at most 1 MiB, with no string of 4 KiB or more");
  }
  if (!IsUtf8(cursor.Peek().text)) throw cursor.Expected("a type in UTF-8");
  Token token = cursor.Take();
  if (!declaration.text.empty()) declaration.text += token.blanks;
  const DdlDialect& dialect = cursor.dialect();
  // A server that folds names prints one in quotes only if it needs them.
  const bool plain = token.text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  if (token.kind == TokenKind::kQuotedName && dialect.folds_words && !plain) {
    declaration.text += Quote(token.text, '"');
  } else if (token.kind == TokenKind::kString && !dialect.strings_as_names) {
    declaration.text += Quote(token.text, '\'');
  } else {
    declaration.text += dialect.folds_words && declaration.arguments.empty() ? Lower(token.text) : token.text;
  }
  return token;
}

void ParseArguments(Cursor& cursor, Declaration& declaration) {
  do {
    TakeSpelled(cursor, declaration);
    std::string& argument = declaration.arguments.emplace_back();
    if (cursor.AtItemEnd()) throw cursor.Expected("a length or a precision");
    while (!cursor.AtItemEnd() && !cursor.At("(")) {
      const Token token = TakeSpelled(cursor, declaration);
      if (!argument.empty() && !token.blanks.empty()) argument += ' ';
      argument += token.kind == TokenKind::kWord || token.kind == TokenKind::kSymbol ? Lower(token.text)
                                                                                     : Quote(token.text, '\'');
    }
  } while (cursor.At(","));
  if (!cursor.At(")")) throw cursor.Expected("')' after the type's arguments");
  TakeSpelled(cursor, declaration);
}

void ParseFirstName(Cursor& cursor, DeclaredType& type) {
  Declaration& declaration = type.declaration;
  while (true) {
    if (!cursor.AtName()) throw cursor.Expected("a type");
    const Token token = TakeSpelled(cursor, declaration);
    declaration.quoted = token.kind != TokenKind::kWord;
    type.path.push_back(cursor.dialect().folds_words && !declaration.quoted ? Lower(token.text) : token.text);
    if (!cursor.At(".")) break;
    TakeSpelled(cursor, declaration);
    // The server would print the name without these.
    if (type.path == std::vector<std::string>{"pg_catalog"}) type.path.clear();
    if (type.path.empty() || EqualsIgnoringCase(type.path.back(), cursor.dialect().default_schema))
      declaration.text.clear();
  }
  declaration.name = Lower(Join(type.path, "."));
}

// What is inside a struct or a map becomes its one argument, spelled as Type::Parse() takes it.
void ParseAngled(Cursor& cursor, Declaration& declaration) {
  std::string& inside = declaration.arguments.emplace_back();
  int64_t depth = 0;
  do {
    if (cursor.Peek().is_end()) throw cursor.Expected("'>'");
    depth += cursor.At("<") ? 1 : cursor.At(">") ? -1 : 0;
    if (cursor.TakeIf("not null")) continue;
    if (cursor.At("comment") && cursor.Peek(1).kind == TokenKind::kString) {
      cursor.Take();
      cursor.Take();
      continue;
    }
    const Token token = TakeSpelled(cursor, declaration);
    if (!token.blanks.empty()) inside += ' ';
    inside += token.kind == TokenKind::kQuotedName ? Quote(token.text, '`') : token.text;
  } while (depth > 0);
}

void AddDimension(Cursor& cursor, Declaration& declaration) {
  if (++declaration.dimensions <= kMaxNesting) return;
  throw ScriptError(cursor.Peek().line, Formatted("expected arrays that nest at most {} deep", kMaxNesting));
}

}  // namespace

DeclaredType ParseType(Cursor& cursor) {
  const DdlDialect& dialect = cursor.dialect();
  DeclaredType type;
  Declaration& declaration = type.declaration;
  if (dialect.free_types && !ContinuesType(cursor)) return type;
  while (dialect.angled_types && cursor.TakeIf("array <")) AddDimension(cursor, declaration);
  ParseFirstName(cursor, type);
  while (true) {
    if (cursor.At("(") && declaration.arguments.empty()) {
      ParseArguments(cursor, declaration);
    } else if (ContinuesType(cursor)) {
      declaration.name += ' ' + Lower(TakeSpelled(cursor, declaration).text);
    } else {
      break;
    }
  }
  if (dialect.angled_types && cursor.At("<")) ParseAngled(cursor, declaration);
  for (int i = 0; i < declaration.dimensions; ++i) cursor.Expect(">");
  // PostgreSQL takes note of neither the number of dimensions nor their sizes.
  while (dialect.suffixed_arrays && (cursor.At("array") || cursor.At("["))) {
    declaration.dimensions = 1;
    if (cursor.TakeIf("array")) continue;
    cursor.Take();
    if (cursor.Peek().kind == TokenKind::kWord && IsDigit(cursor.Peek().text.front())) cursor.Take();
    cursor.Expect("]");
  }
  return type;
}

PrimaryKey ParseKey(Cursor& cursor, std::string constraint) {
  static const Phrases kKinds = "clustered|nonclustered|hash|using btree|using hash";
  PrimaryKey key{.constraint = std::move(constraint), .line = cursor.Peek().line};
  cursor.LookForMark();
  while (cursor.TakeAny(kKinds)) {
  }
  // MySQL lets the index have a name.
  if (cursor.Peek().kind == TokenKind::kQuotedName) cursor.Take();
  if (!cursor.TakeIf("(")) return key;
  do {
    if (key.columns.size() == kMaxKeyColumns) throw cursor.Expected(Formatted("at most {} columns", kMaxKeyColumns));
    key.columns.push_back(cursor.TakeName("a column"));
    while (!cursor.AtItemEnd()) cursor.Skip();
  } while (cursor.TakeIf(","));
  cursor.Expect(")");
  return key;
}

bool ParseTextSetting(Cursor& cursor, Declaration& declaration) {
  const bool collation = cursor.TakeIf("collate");
  if (!collation && !cursor.TakeIf("character set") && !cursor.TakeIf("charset")) return false;
  cursor.TakeIf("=");
  const bool string = cursor.Peek().kind == TokenKind::kString && IsUtf8(cursor.Peek().text);
  const std::string name =
      string ? cursor.Take().text : cursor.TakeDottedName(collation ? "a collation" : "a character set").back();
  (collation ? declaration.collation : declaration.character_set) = name;
  return true;
}

void ParseAttributes(Cursor& cursor, DeclaredColumn& column) {
  const DdlDialect& dialect = cursor.dialect();
  std::string constraint;
  while (true) {
    cursor.LookForMark();
    if (cursor.TakeIf("not null") || cursor.TakeAny(dialect.counters)) {
      column.not_null = true;
    } else if (cursor.TakeIf("null")) {
      column.not_null = column.not_null.value_or(false);
    } else if (cursor.TakeIf("constraint")) {
      constraint = cursor.TakeName("a constraint");
    } else if (cursor.TakeIf("primary key")) {
      // With a list it is the table's, after a comma that SQL Server does not insist on.
      column.key = ParseKey(cursor, constraint);
      if (column.key->columns.empty()) column.key->columns = {column.name};
    } else if (cursor.At("comment") && cursor.AtAny(dialect.attributes)) {
      column.type.declaration.comment = cursor.Peek(1).text;
      cursor.TakeAny(dialect.attributes);
    } else if (!ParseTextSetting(cursor, column.type.declaration)) {
      // "ON UPDATE CASCADE" is not "ON UPDATE value", nor "ON DELETE ..." "ON filegroup".
      const bool standard = cursor.At("on") && cursor.AtAny(StandardAttributes());
      if ((standard || !cursor.TakeAny(dialect.attributes)) && !cursor.TakeAny(StandardAttributes())) return;
    }
  }
}

DeclaredColumn ParseColumn(Cursor& cursor) {
  DeclaredColumn column{.line = cursor.Peek().line};
  column.name = cursor.TakeName("a column");
  column.computed = cursor.dialect().untyped_computed && cursor.TakeIf("as");
  if (column.computed) {
    cursor.SkipExpression();
  } else {
    column.type = ParseType(cursor);
  }
  ParseAttributes(cursor, column);
  return column;
}

}  // namespace penstock
