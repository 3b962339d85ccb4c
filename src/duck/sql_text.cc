#include "duck/sql_text.h"

#include <algorithm>

#include "core/text.h"

namespace penstock {
namespace {

bool InWord(char c) { return c == '_' || IsDigit(c) || (c & 0x80) != 0 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

size_t TokenLength(std::string_view sql) {
  const auto up_to = [&](std::string_view end, size_t from) {
    return std::min(sql.find(end, from), sql.size()) + end.size();
  };
  if (sql.starts_with("--")) return up_to("\n", 2);
  if (sql.starts_with("/*")) return up_to("*/", 2);
  if (sql.front() != '\'' && sql.front() != '"')
    return std::max<size_t>(1, std::ranges::find_if_not(sql, InWord) - sql.begin());
  size_t end = up_to(sql.substr(0, 1), 1);
  while (end < sql.size() && sql[end] == sql.front()) end = up_to(sql.substr(0, 1), end + 1);
  return end;
}

std::vector<std::string_view> SqlTokens(std::string_view sql) {
  std::vector<std::string_view> tokens;
  while (!sql.empty()) sql.remove_prefix(tokens.emplace_back(sql.substr(0, TokenLength(sql))).size());
  return tokens;
}

}  // namespace

bool Mentions(std::string_view sql, std::string_view name) {
  return std::ranges::any_of(SqlTokens(sql),
                             [&](std::string_view token) { return EqualsIgnoringCase(Unquote(token, '"'), name); });
}

std::vector<std::string> SplitConjuncts(std::string_view condition) {
  std::vector<std::string> parts(1);
  int depth = 0;
  int betweens = 0;
  for (const std::string_view token : SqlTokens(condition)) {
    const std::string word = Lower(token);
    if (word == "(" || word == "[" || word == "{" || word == "case") ++depth;
    if (word == ")" || word == "]" || word == "}" || word == "end") --depth;
    // Strings with escapes or between dollar signs are not worth taking apart.
    const bool unclear = word == "$" || (word.starts_with('\'') && word.contains('\\')) || depth < 0;
    if (unclear || (depth == 0 && word == "or")) return {std::string(condition)};
    if (depth == 0 && word == "between") ++betweens;
    if (depth == 0 && word == "and" && betweens-- == 0) {
      betweens = 0;
      parts.emplace_back();
    } else {
      parts.back() += token;
    }
  }
  return parts;
}

}  // namespace penstock
