#include "db/sqlserver/splits.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/composite_key.h"
#include "db/sqlserver/syntax.h"

namespace penstock {
namespace {

constexpr int64_t kMinSplitRows = 10'000;
constexpr int kSplitsPerWorker = 8;
// The server samples whole pages, and it takes some dozens of them for each split to make the splits even.
constexpr double kSampleRowsPerSplit = 5'000;
constexpr size_t kLongestBound = 1700;

// Leaving a bound out only joins two splits. In a T-SQL string, a backslash and a line break vanish.
bool CanSpell(const std::string& value, const SqlServerColumn& column) {
  if (value.size() > kLongestBound) return false;
  return column.type.wire == TdsType::kBinary ||
         (IsUtf8(value) && !value.contains('\0') && !value.contains("\\\n") && !value.contains("\\\r"));
}

// Of the column's own type and collation: beside Unicode text, a varchar would compare in another order than it sorts.
std::string Literal(const std::string& value, const SqlServerColumn& column) {
  const TsqlType& type = column.type;
  if (type.wire <= TdsType::kBigint) return value;
  if (type.wire == TdsType::kBinary) return "0x" + ToHex(value);
  if (type.wire == TdsType::kText && !type.has_code_page()) return QuoteTsqlText(value);
  return Formatted("CAST({}{} AS {})", QuoteTsqlText(value), type.has_code_page() ? " COLLATE " + column.collation : "",
                   type.ToString());
}

// Every so manyth key of the sample, in the server's order.
std::string BoundsQuery(const SqlServerSelect& select, const std::vector<std::string>& key, std::string_view sample,
                        int parts) {
  std::vector<std::string> aliases;
  std::vector<std::string> items;
  for (const std::string& name : key) {
    aliases.push_back(Formatted("k{}", aliases.size()));
    items.push_back(Formatted("{} AS {}", name, aliases.back()));
  }
  return select.Complete(Formatted(
      "SELECT {} FROM (SELECT {}, ROW_NUMBER() OVER (ORDER BY {}) AS n, COUNT_BIG(*) OVER () AS total FROM {}{}{}) "
      "AS sampled WHERE n % (total / {} + 1) = 0 ORDER BY n",
      Join(aliases, ", "), Join(items, ", "), Join(key, ", "), select.from, sample,
      WhereClause(key.front() + " IS NOT NULL", select.where), parts));
}

TdsResult SampleBounds(SqlServerConnection& connection, const SqlServerSelect& select,
                       const std::vector<std::string>& key, int parts, double rows) {
  if (const double percent = 100 * kSampleRowsPerSplit * parts / (rows + 1); percent < 100) {
    try {
      return connection.Query(BoundsQuery(select, key, Formatted(" TABLESAMPLE ({:.8f} PERCENT)", percent), parts));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;  // Otherwise it is a kind of table that has no pages to sample.
    }
  }
  return connection.Query(BoundsQuery(select, key, "", parts));
}

}  // namespace

int CountSqlServerParts(int64_t rows, int workers) {
  return static_cast<int>(std::clamp<int64_t>(rows / kMinSplitRows, 1, int64_t{workers} * kSplitsPerWorker));
}

std::vector<SqlServerColumn> SqlServerRangeKey(const SqlServerSelect& select) {
  std::vector<SqlServerColumn> key;
  for (const std::string& name : select.clustered_key) {
    const SqlServerColumn& column = select.Find(name);
    if (!column.type.is_plain() || (column.nullable && !key.empty())) break;
    key.push_back(column);
  }
  return key;
}

void CutSqlServerSelect(SqlServerConnection& connection, const SqlServerSelect& select,
                        std::span<const SqlServerColumn> key, int parts, ReadPlan& plan) {
  std::vector<std::string> names;
  std::vector<std::string> quoted;
  for (const SqlServerColumn& column : key) {
    names.push_back(column.name);
    quoted.push_back(QuoteTsqlName(column.name));
  }
  std::vector<KeyBound> bounds;
  const auto rows = static_cast<double>(select.is_stored() ? plan.estimated_rows.value_or(0) : 0);
  for (const auto& values : SampleBounds(connection, select, quoted, parts, rows).rows) {
    KeyBound bound;
    for (size_t i = 0; i < key.size() && CanSpell(values.at(i), key[i]); ++i)
      bound.push_back(Literal(values[i], key[i]));
    if (bound.size() == key.size() && (bounds.empty() || bound != bounds.back())) bounds.push_back(std::move(bound));
  }
  if (bounds.empty()) return;
  plan.splits.clear();
  if (key.front().nullable)
    plan.splits.push_back({select.ToSql(quoted.front() + " IS NULL"), "those with no " + names.front()});
  for (const KeyRange& range : CompositeKeyRanges(quoted, bounds))
    plan.splits.push_back({select.ToSql(range.condition), range.label});
  plan.method = "by ranges of " + Join(names, ", ");
}

}  // namespace penstock
