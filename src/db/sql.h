#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/column_choice.h"
#include "core/source.h"

// What reading any SQL database has in common.
namespace penstock {

// The lower-case words of the text, those in quotes too.
std::set<std::string> WordsOf(std::string_view sql);

// Wraps the user's SQL so that neither a comment at its end nor an operator in it reaches the text around it.
std::string Parenthesize(std::string_view sql);

// The query without the semicolon that may end it, and the comments around that.
std::string_view StripTerminator(std::string_view query);

// " WHERE a AND b" of those conditions that are not empty. The user's is put in parentheses.
std::string WhereClause(std::string_view split_condition, std::string_view user_condition);

// Why the selection must be read by one statement, whatever the table is like; or an empty string.
std::string WhyOneStatement(const Selection& selection);

// Why a query or view with these words must not be run once for each split; or an empty string.
std::string WhyNotRepeatable(const std::set<std::string>& words);

// Gives the plan a table for each selection, and no more workers than they can use. Among several, an error names its
// table.
void PlanEach(const std::vector<Selection>& selections, SourcePlan& plan,
              const std::function<ReadPlan(const Selection&)>& plan_one);

// Records such a reason in the plan.
void ReadInOnePiece(const std::string& why, const Selection& selection, ReadPlan& plan);

struct KeyRange {
  std::string condition;
  std::string label;
};

// Conditions on `key` of which each row meets exactly one. `bounds` are literals in the server's own order.
std::vector<KeyRange> KeyRanges(const std::string& key, const std::vector<std::string>& bounds, bool may_be_null);

}  // namespace penstock
