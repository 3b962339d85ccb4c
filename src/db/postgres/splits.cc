#include "db/postgres/splits.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/formatted.h"
#include "core/text.h"
#include "db/sql.h"

namespace penstock {
namespace {

constexpr int64_t kMinSplitBytes = int64_t{2} << 20;
constexpr int64_t kMaxSplitBytes = int64_t{128} << 20;
constexpr int kSplitsPerWorker = 16;

void CollectScans(const nlohmann::json& node, std::set<std::string>& scanned) {
  if (node.value("Node Type", "") == "Seq Scan")
    scanned.insert(node.value("Schema", "") + '.' + node.value("Relation Name", ""));
  if (!node.contains("Plans")) return;
  for (const nlohmann::json& child : node["Plans"]) CollectScans(child, scanned);
}

// Why the pages of these tables cannot be read directly, or an empty string.
std::string WhyNotByPages(const PgSelect& select, const PgRelation& relation, const std::vector<PgLeaf>& leaves) {
  // A partition's or an heir's whole row is not of the parent's type.
  const bool names_table =
      std::ranges::includes(WordsOf(select.user_sql), WordsOf(relation.name)) && !select.user_sql.empty();
  for (const PgLeaf& leaf : leaves) {
    if (!leaf.heap) return leaf.relation.display() + " is not an ordinary table";
    if (!leaf.readable) return "the login may not read " + leaf.relation.display() + "'s row addresses";
    if (names_table && leaf.relation.oid != relation.oid) return "the SQL names the parent table";
    if (leaf.row_security && leaf.relation.oid != relation.oid) return "row security applies only through the parent";
  }
  return "";
}

void CutByPages(const PgSelect& select, const std::vector<PgLeaf>& leaves, const PgForecast& forecast,
                int64_t worker_bytes, ReadPlan& plan) {
  const int64_t split_bytes = std::clamp(worker_bytes / kSplitsPerWorker, kMinSplitBytes, kMaxSplitBytes);
  for (const PgLeaf& leaf : leaves) {
    const std::string name = leaf.relation.display();
    const std::string from = "ONLY " + leaf.relation.sql();
    // Where --where leads to an index or rules a partition out, each range would repeat that small piece of work.
    const bool scanned = select.where.empty() || forecast.scanned.contains(name);
    const int64_t count =
        scanned ? std::clamp<int64_t>(leaf.bytes / split_bytes, 1, std::max<int64_t>(leaf.pages, 1)) : 1;
    std::vector<std::string> bounds;
    for (int64_t i = 1; i < count; ++i) bounds.push_back(Formatted("'({},0)'", leaf.pages * i / count));
    const double share = static_cast<double>(scanned ? leaf.bytes + 1 : 1) / static_cast<double>(count);
    for (const KeyRange& range : KeyRanges("ctid", bounds, false)) {
      plan.splits.push_back({select.ToSql(from, range.condition),
                             range.label.empty() ? name : Formatted("{} in {}", range.label, name), share});
    }
  }
  plan.method = "by page ranges";
}

void CutByKey(PgConnection& connection, const PgSelect& select, const PgForecast& forecast, const std::string& column,
              int count, ReadPlan& plan) {
  // The server takes the bounds from a sample, so they follow the data and its collation.
  constexpr double kSampleRows = 30'000;
  const double fraction = std::min(1.0, kSampleRows / static_cast<double>(forecast.rows + 1));
  const bool stored = select.relation && select.relation->is_stored();
  const std::string key = QuotePgName(column);
  std::vector<std::string> quantiles;
  for (int i = 1; i < count; ++i) quantiles.push_back(Formatted("{:.6f}", static_cast<double>(i) / count));
  const PgResult result = connection.Query(Formatted(
      "SELECT bound::text FROM unnest((SELECT percentile_disc('{{{}}}'::float8[]) WITHIN GROUP (ORDER BY {}) FROM "
      "{}{}{})) bound",
      Join(quantiles, ","), key, select.from, stored ? Formatted(" TABLESAMPLE SYSTEM ({:.8f})", fraction * 100) : "",
      WhereClause(stored ? "" : Formatted("random() < {:.10f}", fraction), select.where)));
  std::vector<std::string> bounds = result.ColumnText(0);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  std::ranges::transform(bounds, bounds.begin(), QuotePgLiteral);
  for (const KeyRange& range : KeyRanges(key, bounds, true)) {
    plan.splits.push_back({select.ToSql({}, range.condition), range.label});
  }
  connection.Describe(plan.splits.front().statement);  // Not every type that sorts can be compared with a literal.
  plan.method = "by ranges of " + column;
}

}  // namespace

std::string PgSelect::ToSql(std::string_view from_instead, std::string_view condition) const {
  return Formatted("SELECT {} FROM {}{}{}", list, from_instead.empty() ? from : from_instead,
                   WhereClause(condition, where), limit);
}

PgForecast Forecast(PgConnection& connection, const PgSelect& select) {
  // Only VERBOSE names schemas and functions, but it is slow on wide tables with many partitions.
  const bool verbose = !select.where.empty() || !select.relation || !select.relation->is_stored();
  const std::string text =
      connection.Query(Formatted("EXPLAIN (FORMAT JSON, VERBOSE {}) {}", verbose, select.ToSql())).Text(0, 0);
  const auto plan = nlohmann::json::parse(text, nullptr, false);
  PgForecast forecast{.words = WordsOf(text), .scanned = {}, .foreign = text.contains("\"Foreign Scan\"")};
  for (size_t end = text.find('('); verbose && end != std::string::npos; end = text.find('(', end + 1)) {
    const size_t start = text.find_last_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", end - 1) + 1;
    forecast.calls.insert(text.substr(start, end - start));
  }
  if (plan.is_discarded()) return forecast;  // A name in it is not UTF-8.
  const nlohmann::json& root = plan.at(0).at("Plan");
  forecast.rows = static_cast<int64_t>(std::min(root.value("Plan Rows", 0.0), 1e18));
  CollectScans(root, forecast.scanned);
  return forecast;
}

void CutIntoSplits(PgConnection& connection, const PgSelect& select, const PgForecast& forecast,
                   const std::string& split_by, const std::string& indexed, int workers, ReadPlan& plan) {
  // Without an index, each range reads the whole of the table or runs the whole of the query.
  const auto cut_by_key = [&](const std::string& column) {
    CutByKey(connection, select, forecast, column, workers * (column == indexed ? kSplitsPerWorker : 1), plan);
  };
  if (!split_by.empty()) {
    try {
      return cut_by_key(split_by);
    } catch (Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      throw std::move(error)
          .WithContext("finding ranges for --split-by " + split_by)
          .WithHint("a number, a date or text suits it best");
    }
  }
  if (!select.relation || !select.relation->is_stored()) {
    plan.method = "in one piece, as a view or query is without --split-by";
    return;
  }
  std::string why_not = "page ranges need PostgreSQL 14";
  bool small = forecast.rows < 50'000;
  if (connection.server_version() >= 140000) {
    const std::vector<PgLeaf> leaves = FindLeaves(connection, *select.relation);
    int64_t bytes = 0;
    for (const PgLeaf& leaf : leaves) bytes += leaf.bytes;
    small = bytes < 2 * kMinSplitBytes;
    why_not = WhyNotByPages(select, *select.relation, leaves);
    if (!small && why_not.empty()) return CutByPages(select, leaves, forecast, bytes / workers, plan);
  }
  if (!small && !indexed.empty()) return cut_by_key(indexed);
  plan.method = small ? "in one piece" : Formatted("in one piece, because it has no key to go by and {}", why_not);
}

}  // namespace penstock
