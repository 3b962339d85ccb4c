#include "db/sqlserver/syntax.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Just past the string or quoted name that starts at `at`, or kNone if it has no end.
size_t SkipQuoted(std::string_view sql, size_t at) {
  const char closing = sql[at] == '[' ? ']' : sql[at];
  while ((at = sql.find(closing, at + 1)) != kNone) {
    if (++at == sql.size() || sql[at] != closing) return at;
  }
  return kNone;
}

// Likewise for a block comment. They nest.
size_t SkipComment(std::string_view sql, size_t at) {
  for (int depth = 0; at + 1 < sql.size();) {
    const std::string_view pair = sql.substr(at, 2);
    const int change = pair == "/*" ? 1 : (pair == "*/" ? -1 : 0);
    at += change == 0 ? 1 : 2;
    depth += change;
    if (depth == 0) return at;
  }
  return kNone;
}

bool InWord(unsigned char c) {
  return c >= 0x80 || std::isalnum(c) != 0 || std::string_view("_@#$").contains(static_cast<char>(c));
}

struct Token {
  std::string text;  // In lower case.
  size_t start;
  size_t end;
};

// What stands outside all parentheses, those included.
std::vector<Token> OuterTokens(std::string_view sql, std::string_view what) {
  std::vector<Token> tokens;
  int depth = 0;
  size_t at = 0;
  while (at < sql.size() && depth >= 0) {
    const size_t start = at;
    const char c = sql[at];
    if (sql.substr(at).starts_with("--")) {
      at = std::min(sql.find_first_of("\r\n", at), sql.size());
    } else if (sql.substr(at).starts_with("/*")) {
      at = SkipComment(sql, at);
    } else if (std::isspace(static_cast<unsigned char>(c)) != 0) {
      ++at;
    } else {
      at = c == '\'' || c == '"' || c == '[' ? SkipQuoted(sql, at) : at + 1;
      while (InWord(c) && at < sql.size() && InWord(sql[at])) ++at;
      if (c == ')') --depth;
      if (depth == 0) tokens.push_back({Lower(sql.substr(start, at - start)), start, at});
      if (c == '(') ++depth;
    }
  }
  if (at != kNone && depth == 0) return tokens;
  throw Error(ErrorKind::kUsage,
              Formatted("{} has a quote, a comment or a parenthesis that lacks its other half", what));
}

}  // namespace

std::string QuoteTsqlName(std::string_view name) {
  std::string quoted = Quote(name, ']');
  quoted.front() = '[';
  return quoted;
}

std::string QuoteTsqlText(std::string_view text) { return 'N' + Quote(text, '\''); }

std::vector<std::string> SplitTsqlName(std::string_view typed) {
  std::vector<std::string> parts;
  for (size_t at = 0; at <= typed.size(); ++at) {
    const bool quoted = at < typed.size() && (typed[at] == '[' || typed[at] == '"');
    const size_t end = quoted ? SkipQuoted(typed, at) : std::min(typed.find('.', at), typed.size());
    if (end == kNone || (end < typed.size() && typed[end] != '.')) return {std::string(typed)};
    std::string part(typed.substr(at, end - at));
    if (quoted) part.front() = part.back();
    parts.push_back(quoted ? Unquote(part, part.back()) : part);
    at = end;
  }
  return parts;
}

void RequireClosedTsql(std::string_view sql, std::string_view what) { OuterTokens(sql, what); }

TsqlQuery TsqlQuery::Parse(std::string_view sql) {
  const std::vector<Token> all = OuterTokens(sql, "--query");
  std::span tokens(all);
  while (!tokens.empty() && tokens.front().text == ";") tokens = tokens.subspan(1);
  while (!tokens.empty() && tokens.back().text == ";") tokens = tokens.first(tokens.size() - 1);
  const auto find = [&](std::string_view word) { return std::ranges::find(tokens, word, &Token::text); };
  const auto has = [&](std::string_view word) { return find(word) != tokens.end(); };

  const auto select = has("with") && find("with") == tokens.begin() ? find("select") : tokens.begin();
  const auto writes = {";", "insert", "update", "delete", "merge", "into", "exec", "execute"};
  if (select == tokens.end() || (select->text != "select" && select->text != "(") || std::ranges::any_of(writes, has)) {
    throw Error(ErrorKind::kSource, "the query is not one that only reads rows")
        .WithHint("--query takes one statement, a SELECT");
  }
  const auto option = std::max(find("option"), select + 1);
  const auto between = [&](auto first, auto last) {
    return first == last ? "" : std::string(sql.substr(first->start, (last - 1)->end - first->start));
  };
  const bool offset = std::any_of(find("order"), tokens.end(),
                                  [](const Token& token) { return token.text == "rows" || token.text == "row"; });
  return {.with = between(tokens.begin(), select),
          .select = between(select, option),
          .option = between(option, tokens.end()),
          .needs_offset = has("order") && !has("top") && !offset};
}

}  // namespace penstock
