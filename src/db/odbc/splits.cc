#include "db/odbc/splits.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"
#include "db/sql.h"

namespace penstock {
namespace {

using enum OdbcKind;

// Empty if the value is of no use as a bound.
std::string Literal(const OdbcConnection& connection, OdbcKind kind, const std::string& text) {
  constexpr size_t kLongestBound = 256;
  if (kind <= kDecimal) return DecimalText::Parse(text) ? text : "";
  if (text.empty() || text.size() > kLongestBound || !connection.CanQuote(text)) return "";
  if (kind == kText || connection.dialect().parses_text) return connection.QuoteText(text);
  if (kind != kTime && !ParseDateTime(text)) return "";
  return Formatted("{{{} {}}}", kind == kDate ? "d" : (kind == kTime ? "t" : "ts"), Quote(text, '\''));
}

std::vector<std::string> FindBounds(OdbcConnection& connection, const OdbcSelect& select, const OdbcField& key,
                                    int64_t values, int parts) {
  std::vector<std::string> places;
  for (int i = 1; i < parts; ++i) places.push_back(std::to_string(values * i / parts + 1));
  const std::string query = Formatted(
      "SELECT {0} FROM (SELECT {1} AS cut, ROW_NUMBER() OVER (ORDER BY {1}) AS place FROM {2}{3}) sorted "
      "WHERE place IN ({4}) ORDER BY place",
      key.type.Select("cut"), key.sql, select.from, WhereClause(key.sql + " IS NOT NULL", select.where),
      Join(places, ", "));
  std::vector<std::string> bounds;
  for (const OdbcRow& row : connection.Query(query)) bounds.push_back(Literal(connection, key.type.kind, row.at(0)));
  std::erase(bounds, "");
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  return bounds;
}

}  // namespace

void CutOdbcSelection(OdbcConnection& connection, const OdbcSelect& select, const OdbcField& split_by, int parts,
                      ReadPlan& plan) {
  if (split_by.type.kind == kBoolean || split_by.type.kind == kBinary) {
    throw Error(ErrorKind::kUsage, Formatted("ODBC cannot split by {}, which is {}", split_by.column.name,
                                             split_by.type.column.source_type))
        .WithHint("give --split-by a number, a text or a time");
  }
  const std::string& key = split_by.sql;
  const std::string count = Formatted("SELECT {0}({1}), {0}(*) FROM {2}{3}", connection.dialect().count, key,
                                      select.from, WhereClause("", select.where));
  const OdbcRow counts = connection.Query(count).at(0);
  plan.estimated_rows = std::stoll(counts.at(1));
  const std::vector<std::string> bounds = FindBounds(connection, select, split_by, std::stoll(counts[0]), parts);
  if (bounds.empty()) return;

  // A server may compare a literal in another order than it sorts the column in. So each range leaves out all the
  // ranges before it, and every row is in exactly one whatever the bounds are.
  const double share = 1.0 / static_cast<double>(bounds.size() + 2);
  std::vector<std::string> conditions;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    if (i < bounds.size()) conditions.push_back(Formatted("{} < {}", key, bounds[i]));
    const std::vector<std::string> own(conditions.end() - (i > 0 && i < bounds.size() ? 2 : 1), conditions.end());
    plan.splits.push_back({select.ToSql(Join(conditions, " AND ")), "those with " + Join(own, " AND "), share});
    if (i < bounds.size()) conditions.back() = Formatted("{} >= {}", key, bounds[i]);
  }
  // Some servers call a row of NULLs NULL, and yet compare it.
  const std::string in_no_range =
      Formatted("{0} IS NULL AND CASE WHEN {0} < {1} OR {0} >= {1} THEN 1 ELSE 0 END = 0", key, bounds.front());
  plan.splits.push_back({select.ToSql(in_no_range), "those with no " + key, share});
  plan.method = "by ranges of " + split_by.column.name;
}

}  // namespace penstock
