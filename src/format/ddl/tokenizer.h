#pragma once

#include <cstdint>
#include <string>

#include "core/error.h"
#include "format/ddl/dialect.h"
#include "format/ddl/script_text.h"

namespace penstock {

// The rest of a longer token is dropped. Only data has such tokens.
inline constexpr size_t kMaxTokenBytes = 4096;

enum class TokenKind : uint8_t {
  kWord,  // Digits are letters too.
  kQuotedName,
  kString,
  kSymbol,  // One character.
  kStatementEnd,
  kBatchEnd,
  kScriptEnd,
};

struct Token {
  TokenKind kind = TokenKind::kScriptEnd;
  std::string text{};    // Without its quotes.
  std::string blanks{};  // Those before it.
  int64_t line = 0;

  bool is_end() const { return kind >= TokenKind::kStatementEnd; }
};

Error ScriptError(int64_t line, const std::string& what);

// Leaves out comments, commands for the client, and the rows of a COPY. The dialect must outlive it.
class Tokenizer {
 public:
  Tokenizer(ScriptText text, const DdlDialect& dialect) : text_(std::move(text)), dialect_(&dialect) {}

  // Throws if a quote or a comment is never closed.
  Token Next();

  bool saw_client_command() const { return saw_client_command_; }

 private:
  Token Scan();
  void SkipBlanks(std::string& blanks);
  bool SkipComment();
  void SkipCopyData();
  bool TakeGo();
  bool TakeDelimiterCommand();
  bool TakeDollarString();
  void ReadQuoted(Token& token, bool escapes);
  bool IsLetter(char c) const;

  ScriptText text_;
  const DdlDialect* dialect_;
  std::string delimiter_ = ";";
  bool starts_line_ = true;
  bool starts_statement_ = true;
  int64_t versioned_since_ = 0;  // The line on which the versioned comment that we are in began.
  bool saw_client_command_ = false;
  bool in_copy_ = false;
  bool rows_follow_ = false;
};

}  // namespace penstock
