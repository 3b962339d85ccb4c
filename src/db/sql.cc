#include "db/sql.h"

#include <algorithm>
#include <set>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

std::set<std::string> WordsOf(std::string_view sql) {
  std::string text = Lower(sql);
  std::ranges::replace_if(text, [](char c) { return (c < 'a' || c > 'z') && c != '_' && !IsDigit(c); }, ' ');
  std::set<std::string> words(std::from_range, SplitAt(text, ' '));
  words.erase("");
  return words;
}

std::string Parenthesize(std::string_view sql) { return Formatted("({}{})", sql, sql.contains("--") ? "\n" : ""); }

std::string_view StripTerminator(std::string_view query) {
  size_t end = 0;
  bool terminated = false;
  for (size_t at = 0; at < query.size();) {
    const std::string_view rest = query.substr(at);
    const auto past = [&](std::string_view closing, size_t opening) {
      return std::min(rest.find(closing, opening), rest.size()) + closing.size();
    };
    if (rest.starts_with("--") || rest.starts_with("/*")) {
      at += past(rest.front() == '-' ? "\n" : "*/", 2);
    } else if (std::string_view("; \t\r\n").contains(rest.front())) {
      terminated |= query[at++] == ';';
    } else {
      const size_t quote = rest.starts_with("$$") ? 2 : (rest.front() == '\'' || rest.front() == '"' ? 1 : 0);
      end = at += quote > 0 ? past(rest.substr(0, quote), quote) : 1;
      terminated = false;
    }
  }
  if (terminated) return query.substr(0, end);
  // Some dialects have more kinds of quotes, which may have hidden it.
  query = Trim(query);
  return query.substr(0, query.size() - (query.ends_with(';') ? 1 : 0));
}

std::string WhereClause(std::string_view split_condition, std::string_view user_condition) {
  std::vector<std::string> conditions;
  if (!split_condition.empty()) conditions.emplace_back(split_condition);
  if (!user_condition.empty()) conditions.push_back(Parenthesize(user_condition));
  return conditions.empty() ? "" : " WHERE " + Join(conditions, " AND ");
}

std::string WhyNotRepeatable(const std::set<std::string>& words) {
  const auto has = [&](std::initializer_list<const char*> any) {
    return std::ranges::any_of(any, [&](const char* word) { return words.contains(word); });
  };
  if (has({"over", "windowagg"})) return "a window function must see all rows at once";
  if (has({"limit", "sampling"})) return "its LIMIT or sample could pick other rows each time it ran";
  if (has({"random", "randomblob"})) return "it is random";
  if (has({"now", "today", "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
           "transaction_timestamp", "statement_timestamp"})) {
    return "the current time must be the same for all rows";
  }
  return "";
}

std::string WhyOneStatement(const Selection& selection) {
  if (selection.limit) return "of --limit";
  std::set<std::string> words;
  for (const Expression& expression : selection.expressions) words.merge(WordsOf(expression.sql));
  words.erase("randomblob");
  words.erase("random");  // Each row is read once, so it is drawn once.
  return WhyNotRepeatable(words);
}

void PlanEach(const std::vector<Selection>& selections, SourcePlan& plan,
              const std::function<ReadPlan(const Selection&)>& plan_one) {
  for (const Selection& selection : selections) {
    try {
      plan.tables.push_back(plan_one(selection));
    } catch (Error& error) {
      if (selections.size() > 1) error.AddContext("reading " + selection.table);
      throw;
    }
  }
  plan.FitWorkers();
}

void ReadInOnePiece(const std::string& why, const Selection& selection, ReadPlan& plan) {
  plan.method = "in one piece, because " + why;
  if (!selection.split_by.empty()) plan.warnings.push_back("--split-by was not used, because " + why);
}

std::vector<KeyRange> KeyRanges(const std::string& key, const std::vector<std::string>& bounds, bool may_be_null) {
  if (bounds.empty()) return {KeyRange{}};
  std::vector<KeyRange> ranges;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    std::vector<std::string> conditions;
    if (i > 0) conditions.push_back(Formatted("{} >= {}", key, bounds[i - 1]));
    if (i < bounds.size()) conditions.push_back(Formatted("{} < {}", key, bounds[i]));
    const std::string condition = Join(conditions, " AND ");
    ranges.push_back({condition, "those with " + condition});
  }
  // IS NULL would also take a composite value whose fields are all NULL, which falls in a range too.
  if (may_be_null) ranges.push_back({key + " IS NOT DISTINCT FROM NULL", "those with no " + key});
  return ranges;
}

}  // namespace penstock
