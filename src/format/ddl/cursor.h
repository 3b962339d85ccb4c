#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "format/ddl/tokenizer.h"

namespace penstock {

inline constexpr size_t kMaxNameBytes = 1024;

// A place among a script's tokens, and the small pieces of grammar that all statements share. `words` are lower-case
// words or symbols, one blank apart.
class Cursor {
 public:
  Cursor(ScriptText text, const DdlDialect& dialect) : tokens_(std::move(text), dialect), dialect_(&dialect) {}

  const DdlDialect& dialect() const { return *dialect_; }
  // How many tokens have been taken.
  int64_t position() const { return position_; }

  bool starts_batch() const { return starts_batch_; }

  // The token lasts until it is taken.
  const Token& Peek(size_t ahead = 0);
  Token Take();

  bool At(std::string_view words);
  bool TakeIf(std::string_view words);
  void Expect(std::string_view words);
  // "expected ..., but found ..."
  Error Expected(std::string_view what);

  // A phrase is at hand if its words are, up to its first part that varies. Of several, the longest is taken.
  bool AtAny(const Phrases& phrases) { return Find(phrases) != nullptr; }
  bool TakeAny(const Phrases& phrases);

  bool AtName();
  // In the letter case that the server would give it. `what` says what it names.
  std::string TakeName(std::string_view what);
  std::vector<std::string> TakeDottedName(std::string_view what);

  // Whether an item of a list, or its statement, ends here.
  bool AtItemEnd() { return Peek().is_end() || At(",") || At(")"); }
  // Skips a token, or all up to the parenthesis that closes it.
  void Skip();
  // Skips to the next word that is no number, or to an end. A dump is mostly what this passes over.
  void SkipValues();
  // Skips one, and no more: a column after a missing comma must not pass for a part of it.
  void SkipExpression();

  // Whether the script has shown a thing that only this dialect has.
  bool marked() const { return marked_ || tokens_.saw_client_command(); }
  void LookForMark() { marked_ = marked_ || AtAny(dialect_->marks); }

  // Whether it has shown a statement that this dialect has not.
  bool foreign() const { return foreign_; }
  void LookForForeignStatement() { foreign_ = foreign_ || AtAny(dialect_->foreign_statements); }

 private:
  bool Is(size_t ahead, std::string_view word);
  const Phrases::Phrase* Find(const Phrases& phrases);
  void SkipBetween(std::string_view opening, std::string_view closing);
  void SkipOperand();

  Tokenizer tokens_;
  const DdlDialect* dialect_;
  std::deque<Token> ahead_;
  int64_t position_ = 0;
  bool starts_batch_ = true;
  bool marked_ = false;
  bool foreign_ = false;
};

}  // namespace penstock
