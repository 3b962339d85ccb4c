#pragma once

#include <string>
#include <string_view>
#include <vector>

// What can be told of an SQL expression without DuckDB.
namespace penstock {

// Whether the expression has that word or quoted name, in any letter case, outside its strings and comments.
bool Mentions(std::string_view sql, std::string_view name);

// Conditions that all hold exactly when this one does.
std::vector<std::string> SplitConjuncts(std::string_view condition);

// In parentheses that a comment at its end cannot take away.
inline std::string Enclosed(std::string_view sql) { return "(" + std::string(sql) + "\n)"; }

}  // namespace penstock
