#include "db/sqlite/bounds.h"

#include <algorithm>
#include <format>
#include <limits>
#include <numeric>

#include "core/bytes.h"
#include "db/sql.h"

namespace penstock {
namespace {

// Row IDs from `first` to `last`, both of which exist unless there are no rows.
struct RowidSpan {
  int64_t first = 0;
  int64_t last = 0;
  double rows = 0;
};

double Width(int64_t first, int64_t last) { return static_cast<double>(Int128{last} - first + 1); }

class RowidProbe {
 public:
  RowidProbe(const SqliteDatabase& database, const std::string& from, const std::string& key)
      : up_(database, Sql(from, key, "ASC")), down_(database, Sql(from, key, "DESC")) {}

  // Estimates by the densest of three places, so the error is mostly upwards, which halving the span corrects.
  RowidSpan Measure(int64_t first, int64_t last) {
    RowidSpan span = Probe(up_, first, last);
    if (span.rows < kProbeRows) return span;
    const RowidSpan top = Probe(down_, first, last);
    const RowidSpan middle = Probe(up_, std::midpoint(span.first, top.last), last);
    const auto density = [](const RowidSpan& part) { return part.rows / Width(part.first, part.last); };
    const double densest = std::max({density(span), density(top), middle.rows < kProbeRows ? 0 : density(middle)});
    return {span.first, top.last, densest * Width(span.first, top.last)};
  }

 private:
  static constexpr int kProbeRows = 16;

  static std::string Sql(const std::string& from, const std::string& key, std::string_view order) {
    return std::format(
        "SELECT min(id), max(id), count(*) FROM (SELECT {0} AS id FROM {1} WHERE {0} BETWEEN ? AND ? "
        "ORDER BY {0} {2} LIMIT {3})",
        key, from, order, kProbeRows);
  }

  static RowidSpan Probe(SqliteStatement& statement, int64_t first, int64_t last) {
    statement.Bind({first, last}).Step();
    return {statement.Integer(0), statement.Integer(1), static_cast<double>(statement.Integer(2))};
  }

  SqliteStatement up_;
  SqliteStatement down_;
};

}  // namespace

SqliteBounds FindRowidBounds(const SqliteDatabase& database, const std::string& from, const std::string& key,
                             int parts) {
  constexpr double kMinRows = 64;
  constexpr double kMaxRows = 1 << 20;
  RowidProbe probe(database, from, key);
  std::vector<RowidSpan> spans = {
      probe.Measure(std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max())};
  double total = spans.front().rows;
  // Each halving of a gap takes a step too, and 64 of them close any.
  for (int step = 0; step < 64 * parts; ++step) {
    const auto largest = std::ranges::max_element(spans, {}, &RowidSpan::rows);
    if (largest->rows <= std::clamp(total / parts * 1.01, kMinRows, kMaxRows)) break;
    const int64_t middle = std::midpoint(largest->first, largest->last);
    const RowidSpan upper = probe.Measure(middle + 1, largest->last);
    *largest = probe.Measure(largest->first, middle);
    spans.insert(largest + 1, upper);
    total = 0;
    for (const RowidSpan& span : spans) total += span.rows;
  }

  SqliteBounds bounds{.literals = {}, .estimated_rows = static_cast<int64_t>(std::min(total, 1e18))};
  const double enough = std::min(total / parts, kMaxRows) / 2;
  for (double rows = 0; const RowidSpan& span : spans) {
    if (rows >= enough && rows > 0) {
      bounds.literals.push_back(std::to_string(span.first));
      rows = 0;
    }
    rows += span.rows;
  }
  return bounds;
}

SqliteBounds FindKeyBounds(const SqliteDatabase& database, const std::string& from, const std::string& key,
                           const std::string& where, int parts) {
  constexpr int64_t kSampleRows = 10'000;
  const int64_t rows = database.QueryInteger(std::format("SELECT count(*) FROM {}{}", from, WhereClause("", where)));
  // quote() cuts text at a NUL, after which it might sort elsewhere.
  const std::string sampled = std::format(
      "random() % {1} = 0 AND {0} IS NOT NULL AND (typeof({0}) <> 'text' OR "
      "instr({0}, char(0)) = 0)",
      key, rows / kSampleRows + 1);
  const std::vector<std::string> sample = database.QueryColumn(
      std::format("SELECT quote({0}) FROM {1}{2} ORDER BY {0}", key, from, WhereClause(sampled, where)));
  SqliteBounds bounds{.literals = {}, .estimated_rows = rows};
  for (int i = 1; i < parts && !sample.empty(); ++i) bounds.literals.push_back(sample[sample.size() * i / parts]);
  bounds.literals.erase(std::ranges::unique(bounds.literals).begin(), bounds.literals.end());
  return bounds;
}

}  // namespace penstock
