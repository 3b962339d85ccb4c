#include "format/ddl/tokenizer.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kLongestCommandBytes = 128;

bool IsBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

void Keep(char c, std::string& text) {
  if (text.size() < kMaxTokenBytes) text += c;
}

Error NeverClosed(int64_t line, std::string_view what) {
  return ScriptError(line, Formatted("expected the end of the {} that starts here", what))
      .WithHint("was the file cut short?");
}

}  // namespace

Error ScriptError(int64_t line, const std::string& what) {
  return {ErrorKind::kSource, Formatted("line {}: {}", line, what)};
}

Token Tokenizer::Next() {
  while (true) {
    Token token = Scan();
    if (versioned_since_ != 0) {
      if (token.kind == TokenKind::kScriptEnd) throw NeverClosed(versioned_since_, "comment");
      continue;
    }
    if (dialect_->copy_data && token.kind == TokenKind::kWord) {
      if (starts_statement_) in_copy_ = EqualsIgnoringCase(token.text, "copy");
      rows_follow_ |= in_copy_ && EqualsIgnoringCase(token.text, "stdin");
    }
    starts_statement_ = token.is_end();
    if (token.is_end() && std::exchange(rows_follow_, false)) SkipCopyData();
    return token;
  }
}

bool Tokenizer::IsLetter(char c) const {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || IsDigit(c) || c == '_' || c == '$' || (c & 0x80) != 0 ||
         dialect_->more_letters.contains(c);
}

Token Tokenizer::Scan() {
  Token token;
  SkipBlanks(token.blanks);
  token.line = text_.line();
  if (text_.done()) return token;
  const char first = text_.Peek();
  const auto at_delimiter = [&] {
    return text_.Peek() == delimiter_.front() && text_.Ahead(delimiter_.size()) == delimiter_;
  };
  if (std::exchange(starts_line_, false) && dialect_->batches && TakeGo()) {
    token.kind = TokenKind::kBatchEnd;
    token.text = "GO";
  } else if (at_delimiter()) {
    token.kind = TokenKind::kStatementEnd;
    text_.TakeIf(token.text = delimiter_);
  } else if (first == '$' && dialect_->dollar_strings && TakeDollarString()) {
    token.kind = TokenKind::kString;
  } else if (IsLetter(first)) {
    token.kind = TokenKind::kWord;
    while (IsLetter(text_.Peek()) && !at_delimiter()) Keep(text_.Take(), token.text);
    if (dialect_->dollar_strings && text_.Peek() == '\'' && EqualsIgnoringCase(token.text, "e")) {
      token.kind = TokenKind::kString;
      ReadQuoted(token, true);
    }
  } else if (dialect_->string_quotes.contains(first) || dialect_->name_quotes.contains(first)) {
    token.kind = dialect_->string_quotes.contains(first) ? TokenKind::kString : TokenKind::kQuotedName;
    ReadQuoted(token, dialect_->backslash_escapes && first != '`');
  } else if (first == '\0') {
    throw ScriptError(token.line, "expected text, but found a zero byte")
        .WithHint("unpack it first; `pg_restore -s -f -` makes a script of a PostgreSQL archive");
  } else {
    token.kind = TokenKind::kSymbol;
    token.text = text_.Take();
  }
  return token;
}

void Tokenizer::SkipBlanks(std::string& blanks) {
  while (!text_.done()) {
    const char c = text_.Peek();
    const bool for_client = c != '\0' && c == dialect_->client_command && starts_line_;
    if (IsBlank(c) || dialect_->more_blanks.contains(c)) {
      starts_line_ |= c == '\n';
      Keep(text_.Take(), blanks);
    } else if (for_client || (starts_statement_ && dialect_->delimiter_command && TakeDelimiterCommand())) {
      saw_client_command_ |= starts_statement_;
      text_.SkipLine();
    } else if (c == '\xef' && text_.TakeIf("\xef\xbb\xbf")) {
      // Scripts that were joined have a byte-order mark each.
    } else if (IsLetter(c) || !SkipComment()) {
      return;
    }
  }
}

bool Tokenizer::SkipComment() {
  const int64_t line = text_.line();
  const auto take = [&](std::string_view start) { return text_.TakeIf(start); };
  // To MySQL, 1--1 is a subtraction.
  const std::string_view next = text_.Ahead(3);
  const bool minus = dialect_->versioned_comments && next.size() == 3 && (IsDigit(next[2]) || next[2] == '(');
  if ((!minus && take("--")) || std::ranges::any_of(dialect_->line_comments, take)) {
    text_.SkipLine();
    return true;
  }
  if (versioned_since_ != 0 && take("*/")) {
    versioned_since_ = 0;
    return true;
  }
  if (dialect_->versioned_comments && versioned_since_ == 0 && take("/*!")) {
    versioned_since_ = line;
    return true;
  }
  if (!take("/*")) return false;
  for (int64_t depth = 1; depth > 0;) {
    if (text_.done()) throw NeverClosed(line, "comment");
    if (take("*/")) {
      --depth;
    } else if (dialect_->nested_comments && take("/*")) {
      ++depth;
    } else {
      text_.Take();
    }
  }
  return true;
}

void Tokenizer::SkipCopyData() {
  const int64_t line = text_.line();
  do {
    text_.SkipLine();
    if (!text_.TakeIf("\n")) throw NeverClosed(line, "data");
  } while (text_.Ahead(3) != "\\.\n" && text_.Ahead(3) != "\\.\r" && text_.Ahead(3) != "\\.");
  text_.SkipLine();
}

// It stands alone on its line, but for a count and a comment.
bool Tokenizer::TakeGo() {
  std::string_view line = text_.Ahead(kLongestCommandBytes);
  if (!EqualsIgnoringCase(line.substr(0, 2), "go") || (line.size() > 2 && IsLetter(line[2]))) return false;
  line = line.substr(0, std::min(line.find('\n'), line.find("--")));
  if (line.find_first_not_of(" \t\r;0123456789", 2) != std::string_view::npos) return false;
  text_.SkipLine();
  return true;
}

bool Tokenizer::TakeDelimiterCommand() {
  constexpr std::string_view kCommand = "delimiter ";
  const std::string_view line = text_.Ahead(kLongestCommandBytes);
  if (!EqualsIgnoringCase(line.substr(0, kCommand.size()), kCommand)) return false;
  const std::string_view chosen = Trim(line.substr(0, line.find('\n')).substr(kCommand.size()));
  if (chosen.empty()) throw ScriptError(text_.line(), "expected a delimiter after DELIMITER");
  delimiter_ = chosen.substr(0, chosen.find_first_of(" \t"));
  return true;
}

bool Tokenizer::TakeDollarString() {
  const int64_t line = text_.line();
  const std::string_view ahead = text_.Ahead(kLongestCommandBytes);
  const std::string tag(ahead.substr(0, ahead.find('$', 1) + 1));
  if (tag.empty() || IsDigit(tag[1]) || !std::ranges::all_of(tag, [&](char c) { return IsLetter(c); })) return false;
  for (text_.TakeIf(tag); !text_.TakeIf(tag); text_.Take()) {
    if (text_.done()) throw NeverClosed(line, "string");
  }
  return true;
}

// A backslash goes only from before a quote, since a server's catalog shows the other escapes as a script does.
void Tokenizer::ReadQuoted(Token& token, bool escapes) {
  const char opening = text_.Take();
  const char closing = opening == '[' ? ']' : opening;
  token.text.clear();
  while (!text_.done()) {
    char c = text_.Take();
    if (c == closing) {
      if (text_.Peek() != closing) return;
      text_.Take();
    } else if (c == '\\' && escapes && !text_.done()) {
      c = text_.Take();
      if (c != '\'' && c != '"') Keep('\\', token.text);
    }
    Keep(c, token.text);
  }
  throw NeverClosed(token.line, token.kind == TokenKind::kString ? "string" : "quoted name");
}

}  // namespace penstock
