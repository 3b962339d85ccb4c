#include "db/sql.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

TEST(Sql, OnlyTheTerminatorIsStripped) {
  EXPECT_EQ(StripTerminator("SELECT 1;\n"), "SELECT 1");
  EXPECT_EQ(StripTerminator("SELECT 1; -- that's all"), "SELECT 1");
  EXPECT_EQ(StripTerminator("SELECT 1 /* ; */ ; /* end */"), "SELECT 1");
  EXPECT_EQ(StripTerminator("SELECT '; --'"), "SELECT '; --'");
  EXPECT_EQ(StripTerminator("SELECT $$a--b$$;"), "SELECT $$a--b$$");
  EXPECT_EQ(StripTerminator("SELECT $$a; --b$$"), "SELECT $$a; --b$$");
  EXPECT_EQ(StripTerminator("SELECT E'\\'';"), "SELECT E'\\''");
  EXPECT_EQ(StripTerminator("SELECT 1; SELECT 2"), "SELECT 1; SELECT 2");
}

TEST(Sql, UsersConditionCannotReachTheSplits) {
  EXPECT_EQ(WhereClause("k < 5", "a OR b -- why"), " WHERE k < 5 AND (a OR b -- why\n)");
}

TEST(Sql, RangesAreOpenAtBothEndsAndTakeNulls) {
  std::vector<std::string> conditions;
  for (const KeyRange& range : KeyRanges("k", {"1", "9"}, true)) conditions.push_back(range.condition);
  EXPECT_EQ(conditions,
            (std::vector<std::string>{"k < 1", "k >= 1 AND k < 9", "k >= 9", "k IS NOT DISTINCT FROM NULL"}));
}

}  // namespace
}  // namespace penstock
