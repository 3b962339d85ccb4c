#include "format/ddl/cursor.h"

#include <algorithm>
#include <ranges>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

bool Varies(std::string_view part) { return part == "N" || part == "S" || part == "E" || part.starts_with("()"); }

}  // namespace

const Token& Cursor::Peek(size_t ahead) {
  while (ahead_.size() <= ahead) ahead_.push_back(tokens_.Next());
  return ahead_[ahead];
}

Token Cursor::Take() {
  Peek();
  Token token = std::move(ahead_.front());
  ahead_.pop_front();
  ++position_;
  starts_batch_ = token.kind == TokenKind::kBatchEnd || (starts_batch_ && token.is_end());
  marked_ |= token.kind == TokenKind::kBatchEnd;
  return token;
}

bool Cursor::Is(size_t ahead, std::string_view word) {
  const Token& token = Peek(ahead);
  return (token.kind == TokenKind::kWord || token.kind == TokenKind::kSymbol) && token.text.size() == word.size() &&
         EqualsIgnoringCase(token.text, word);
}

bool Cursor::At(std::string_view words) {
  size_t ahead = 0;
  return std::ranges::all_of(words | std::views::split(' '),
                             [&](const auto& word) { return Is(ahead++, std::string_view(word)); });
}

bool Cursor::TakeIf(std::string_view words) {
  if (!At(words)) return false;
  for (auto left = std::ranges::count(words, ' '); left >= 0; --left) Take();
  return true;
}

void Cursor::Expect(std::string_view words) {
  if (!TakeIf(words)) throw Expected(Excerpt(words));
}

Error Cursor::Expected(std::string_view what) {
  const Token& token = Peek();
  // A string might be a password.
  const std::string found = token.kind == TokenKind::kScriptEnd ? "the end of the file"
                            : token.kind == TokenKind::kString  ? "a string"
                                                                : Excerpt(token.text);
  return ScriptError(token.line, Formatted("expected {}, but found {}", what, found));
}

const Phrases::Phrase* Cursor::Find(const Phrases& phrases) {
  const Phrases::Phrase* best = nullptr;
  size_t best_words = 0;
  for (const Phrases::Phrase& phrase : phrases.all()) {
    size_t words = 0;
    while (words < phrase.size() && !Varies(phrase[words]) && Is(words, phrase[words])) ++words;
    if (words <= best_words) continue;
    if (words < phrase.size() && (!Varies(phrase[words]) || (phrase[words] == "()" && !Is(words, "(")))) continue;
    best = &phrase;
    best_words = words;
  }
  return best;
}

bool Cursor::TakeAny(const Phrases& phrases) {
  const Phrases::Phrase* const phrase = Find(phrases);
  if (phrase == nullptr) return false;
  for (const std::string& part : *phrase) {
    if (part == "N") {
      if (!AtName() && Peek().kind != TokenKind::kString) throw Expected("a name");
      for (Take(); TakeIf(".") && AtName();) Take();
    } else if (part == "S") {
      if (Peek().kind != TokenKind::kString && Peek().kind != TokenKind::kQuotedName) throw Expected("a string");
      do Take();
      while (Peek().kind == TokenKind::kString);
    } else if (part == "E") {
      SkipExpression();
    } else if (!Varies(part)) {
      Expect(part);
    } else if (part == "()" || At("(")) {
      SkipBetween("(", ")");
    }
  }
  return true;
}

bool Cursor::AtName() {
  const TokenKind kind = Peek().kind;
  return kind == TokenKind::kWord || kind == TokenKind::kQuotedName ||
         (kind == TokenKind::kString && dialect_->strings_as_names);
}

std::string Cursor::TakeName(std::string_view what) {
  if (!AtName() || Peek().text.empty()) throw Expected(Formatted("the name of {}", what));
  const Token token = Take();
  if (token.text.size() > kMaxNameBytes) {
    throw ScriptError(token.line, Formatted("expected a name of at most {} bytes", FormatCount(kMaxNameBytes)));
  }
  if (!IsUtf8(token.text) || token.text.contains('\0')) {
    throw ScriptError(token.line, "expected a name in UTF-8, but found " + Excerpt(token.text))
        .WithHint("save the script as UTF-8 or UTF-16, which SSMS calls Unicode");
  }
  const bool folds = token.kind == TokenKind::kWord ? dialect_->folds_words : dialect_->folds_quoted;
  return folds ? Lower(token.text) : token.text;
}

std::vector<std::string> Cursor::TakeDottedName(std::string_view what) {
  std::vector<std::string> parts = {TakeName(what)};
  // SQL Server's are the longest, and may leave one out: server.database..table
  while (parts.size() < 4 && TakeIf(".")) parts.push_back(At(".") ? "" : TakeName(what));
  if (parts.back().empty()) throw Expected(Formatted("the name of {}", what));
  return parts;
}

void Cursor::Skip() {
  if (At("(")) return SkipBetween("(", ")");
  Take();
}

void Cursor::SkipValues() {
  const auto stops = [](const Token& token) {
    return token.is_end() || (token.kind == TokenKind::kWord && !IsDigit(token.text.front()) && token.text != "NULL");
  };
  if (stops(Peek())) return;
  while (!ahead_.empty() && !stops(ahead_.front())) Take();
  while (ahead_.empty()) {
    Token token = tokens_.Next();
    if (stops(token)) return ahead_.push_back(std::move(token));
    ++position_;
  }
}

void Cursor::SkipBetween(std::string_view opening, std::string_view closing) {
  const int64_t line = Peek().line;
  Expect(opening);
  for (int64_t depth = 1; depth > 0; Take()) {
    if (Peek().is_end()) throw Expected(Formatted("'{}' for the '{}' of line {}", closing, opening, line));
    depth += Is(0, opening) ? 1 : Is(0, closing) ? -1 : 0;
  }
}

void Cursor::SkipOperand() {
  TakeIf("next value for");
  if (At("case")) return SkipBetween("case", "end");
  if (AtItemEnd()) throw Expected("a value");
  const bool word = Peek().kind == TokenKind::kWord;
  Skip();
  // A type's name may be of several words, as in 'a'::character varying.
  while (word && AtAny(dialect_->type_words) && !At("character set")) Take();
  // As in N'a', b'0' and DATE '2020-01-01'.
  if (word && Peek().kind == TokenKind::kString) Take();
}

void Cursor::SkipExpression() {
  const auto at_operator = [&] { return Peek().kind == TokenKind::kSymbol && !AtItemEnd() && !At("("); };
  do {
    while (at_operator()) Take();
    SkipOperand();
    // Words may follow a cast's parentheses too, as in timestamp(3) with time zone.
    while (At("(") || At("[") || (AtAny(dialect_->type_words) && !At("character set")))
      At("[") ? SkipBetween("[", "]") : Skip();
  } while (at_operator() || TakeIf("at time zone"));
}

}  // namespace penstock
