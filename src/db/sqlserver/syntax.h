#pragma once

#include <string>
#include <string_view>
#include <vector>

// Writing T-SQL, and finding our way in the user's.
namespace penstock {

std::string QuoteTsqlName(std::string_view name);
std::string QuoteTsqlText(std::string_view text);

// The parts of a name such as dbo.orders, [my schema]."my table" or shop..orders, without their quotes.
std::vector<std::string> SplitTsqlName(std::string_view typed);

// Throws a usage error unless every quote, comment and parenthesis of `sql` is closed, so that it stays within
// parentheses of ours. `what` names it in the error.
void RequireClosedTsql(std::string_view sql, std::string_view what);

// A query, cut where T-SQL wants a part outside any parentheses.
struct TsqlQuery {
  std::string with{};  // Its common table expressions.
  std::string select{};
  std::string option{};
  bool needs_offset = false;  // It has an ORDER BY, which a subquery may have only with TOP or OFFSET.

  // Throws if it plainly does more than read. The server must judge the rest.
  static TsqlQuery Parse(std::string_view sql);
};

}  // namespace penstock
