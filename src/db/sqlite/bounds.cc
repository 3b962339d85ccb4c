#include "db/sqlite/bounds.h"

#include <algorithm>
#include <numeric>

#include "core/bytes.h"
#include "core/formatted.h"
#include "db/key_spans.h"
#include "db/sql.h"

namespace penstock {
namespace {

double Width(int64_t first, int64_t last) { return static_cast<double>(Int128{last} - first + 1); }

class RowidProbe {
 public:
  RowidProbe(const SqliteDatabase& database, const std::string& from, const std::string& key)
      : up_(database, Sql(from, key, "ASC")), down_(database, Sql(from, key, "DESC")) {}

  // Estimates by the densest of three places, so the error is mostly upwards, which halving the span corrects.
  KeySpan Measure(int64_t first, int64_t last) {
    KeySpan span = Probe(up_, first, last);
    if (span.rows < kProbeRows) return span;
    const KeySpan top = Probe(down_, first, last);
    const KeySpan middle = Probe(up_, std::midpoint(span.first, top.last), last);
    const auto density = [](const KeySpan& part) { return part.rows / Width(part.first, part.last); };
    const double densest = std::max({density(span), density(top), middle.rows < kProbeRows ? 0 : density(middle)});
    return {span.first, top.last, densest * Width(span.first, top.last)};
  }

 private:
  static constexpr int kProbeRows = 16;

  static std::string Sql(const std::string& from, const std::string& key, std::string_view order) {
    return Formatted(
        "SELECT min(id), max(id), count(*) FROM (SELECT {0} AS id FROM {1} WHERE {0} BETWEEN ? AND ? "
        "ORDER BY {0} {2} LIMIT {3})",
        key, from, order, kProbeRows);
  }

  static KeySpan Probe(SqliteStatement& statement, int64_t first, int64_t last) {
    statement.Bind({first, last}).Step();
    return {statement.Integer(0), statement.Integer(1), static_cast<double>(statement.Integer(2))};
  }

  SqliteStatement up_;
  SqliteStatement down_;
};

}  // namespace

SqliteBounds FindRowidBounds(const SqliteDatabase& database, const std::string& from, const std::string& key,
                             int parts) {
  RowidProbe probe(database, from, key);
  const KeyCuts cuts = CutIntegerKey([&](int64_t first, int64_t last) { return probe.Measure(first, last); }, parts);
  SqliteBounds bounds{.literals = {}, .estimated_rows = static_cast<int64_t>(std::min(cuts.rows, 1e18))};
  for (const int64_t bound : cuts.bounds) bounds.literals.push_back(std::to_string(bound));
  return bounds;
}

SqliteBounds FindKeyBounds(const SqliteDatabase& database, const std::string& from, const std::string& key,
                           const std::string& where, int parts) {
  constexpr int64_t kSampleRows = 10'000;
  const int64_t rows = database.QueryInteger(Formatted("SELECT count(*) FROM {}{}", from, WhereClause("", where)));
  // quote() cuts text at a NUL, after which it might sort elsewhere.
  const std::string sampled = Formatted(
      "random() % {1} = 0 AND {0} IS NOT NULL AND (typeof({0}) <> 'text' OR "
      "instr({0}, char(0)) = 0)",
      key, rows / kSampleRows + 1);
  const std::vector<std::string> sample = database.QueryColumn(
      Formatted("SELECT quote({0}) FROM {1}{2} ORDER BY {0}", key, from, WhereClause(sampled, where)));
  SqliteBounds bounds{.literals = {}, .estimated_rows = rows};
  for (int i = 1; i < parts && !sample.empty(); ++i) bounds.literals.push_back(sample[sample.size() * i / parts]);
  bounds.literals.erase(std::ranges::unique(bounds.literals).begin(), bounds.literals.end());
  return bounds;
}

}  // namespace penstock
