#include "migrate/view_text.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

RewrittenQuery RenameForTest(std::string_view query) {
  return RenameTablesIn(query, {"old", "new", {{"t", "orders"}}});
}

TEST(ViewText, RenamesOnlyTables) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"select `t`.`a` from `old`.`t`", "select `t`.`a` from `new`.`orders` `t`"},
      {"SELECT x.a FROM OLD.T x, u, other.t", "SELECT x.a FROM `new`.`orders` x, u, other.t"},
      {"select 1 from u left join t on u.a = t.a", "select 1 from u left join `orders` `t` on u.a = t.a"},
      {"select 1 from (select a, t from old.u) s, t as y", "select 1 from (select a, t from `new`.u) s, `orders` as y"},
      {"select 1 from t tablesample(bucket 1 out of 2 on f(a))",
       "select 1 from `orders` tablesample(bucket 1 out of 2 on f(a)) `t`"},
      {"select 1 from (t join old.u)", "select 1 from (`orders` `t` join `new`.u)"},
      {"select `old`.`t` from `old`.`old` group by a, t", "select `old`.`t` from `new`.`old` group by a, t"},
      {"select 1 from u where a in (select a from t)", "select 1 from u where a in (select a from `orders` `t`)"},
  };
  for (const auto& [query, expected] : cases) EXPECT_EQ(RenameForTest(query).text, expected);
}

TEST(ViewText, LeavesWhatOnlyLooksLikeATable) {
  for (const char* query : {"select 'from old.t \\' from t', \"from t\" -- from t\n /* from t */",
                            "select extract(year from t), a is distinct from t from u",
                            "with t as (select 1) select * from t", "select 1 from u lateral view explode(m) x as k, t",
                            "select 1 from `", "from", "select 1 from old.", ")) from '"}) {
    EXPECT_EQ(RenameForTest(query).text, query);
  }
}

TEST(ViewText, ListsEachTableOnce) {
  const std::vector<TableName> expected = {{"old", "t"}, {"other", "a`b"}};
  EXPECT_EQ(RenameForTest("select 1 from t union all select 2 from old.t join other.`a``b`").uses, expected);
}

}  // namespace
}  // namespace penstock
