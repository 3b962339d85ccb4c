#include "db/mysql/splits.h"

#include <algorithm>
#include <limits>

#include "core/formatted.h"
#include "core/text.h"
#include "db/composite_key.h"
#include "db/key_spans.h"
#include "db/mysql/types.h"
#include "db/sql.h"

namespace penstock {
namespace {

constexpr int64_t kMinSplitRows = 10'000;
constexpr int64_t kMinSplitBytes = int64_t{4} << 20;
constexpr int kSplitsPerWorker = 8;
constexpr const char* kByPrimaryKey = " FORCE INDEX (PRIMARY)";

enum class KeyKind : uint8_t { kUnusable, kInteger, kDecimal, kReal, kQuoted, kString };

KeyKind KindOf(const MysqlField& field) {
  // These sort in one order and compare in another, or in none.
  if ((field.flags & (ENUM_FLAG | SET_FLAG)) != 0) return KeyKind::kUnusable;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
      return KeyKind::kInteger;
    case MYSQL_TYPE_YEAR:
    case MYSQL_TYPE_NEWDECIMAL:
      return KeyKind::kDecimal;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return KeyKind::kReal;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
    case MYSQL_TYPE_TIME:
      return KeyKind::kQuoted;
    case MYSQL_TYPE_STRING:
    case MYSQL_TYPE_VAR_STRING:
    case MYSQL_TYPE_BLOB:
      return field.type_name.empty() ? KeyKind::kString : KeyKind::kQuoted;
    default:
      return KeyKind::kUnusable;
  }
}

// SQL that spells a value as a literal. Text keeps its own bytes and collation, so it compares as the column does.
std::string Spelling(const std::string& sql, KeyKind kind) {
  if (kind == KeyKind::kQuoted) return Formatted("CONCAT('''', {}, '''')", sql);
  if (kind != KeyKind::kString) return sql;
  return Formatted("CONCAT('_', CHARSET({0}), ' X''', HEX({0}), ''' COLLATE `', COLLATION({0}), '`')", sql);
}

void AddSplits(const MysqlSelect& select, std::span<const MysqlField> key, const std::vector<KeyBound>& bounds,
               std::string_view hint, ReadPlan& plan) {
  std::vector<std::string> names;
  for (const MysqlField& field : key) names.push_back(QuoteMysqlName(field.name));
  for (const KeyRange& range : CompositeKeyRanges(names, bounds)) {
    plan.splits.push_back({select.ToSql(range.condition, hint), range.label});
  }
}

std::optional<int64_t> Explain(MysqlConnection& connection, const std::string& statement) {
  const MysqlResult result = connection.Query("EXPLAIN FORMAT=TRADITIONAL " + statement);
  const std::optional<size_t> column = FindName("rows", result.names);
  if (!column || result.rows.empty() || result.rows[0][*column].empty()) return std::nullopt;
  return static_cast<int64_t>(std::min(std::stod(result.rows[0][*column]), 1e18));
}

// By the server's estimates, which read only a few pages each. Nothing if one value has too many of the rows.
std::optional<std::vector<KeyBound>> EstimateBounds(MysqlConnection& connection, const MysqlSelect& select,
                                                    const MysqlField& field, int parts) {
  // Unsigned keys are moved down into the signed range, which keeps their order.
  const uint64_t shift = field.is_unsigned() ? uint64_t{1} << 63 : 0;
  const auto spell = [&](int64_t key) { return shift != 0 ? std::to_string(key + shift) : std::to_string(key); };
  const auto parse = [&](const std::string& text) { return static_cast<int64_t>(std::stoull(text) - shift); };
  const std::string name = QuoteMysqlName(field.name);
  // With FORCE INDEX, MySQL makes no estimate and says that there is one row.
  const auto between = [&](const std::string& first, const std::string& last) {
    return Formatted("FROM {} USE INDEX (PRIMARY) WHERE {} BETWEEN {} AND {}", select.from, name, first, last);
  };
  const auto measure = [&](int64_t first, int64_t last) -> KeySpan {
    const KeyBound ends =
        connection
            .Query(Formatted("SELECT (SELECT {0} {1} ORDER BY {0} LIMIT 1), (SELECT {0} {1} ORDER BY {0} DESC LIMIT 1)",
                             name, between(spell(first), spell(last))))
            .rows.at(0);
    if (ends[0].empty()) return {};
    const std::optional<int64_t> rows = Explain(connection, "SELECT 1 " + between(ends[0], ends[1]));
    return {parse(ends[0]), parse(ends[1]), static_cast<double>(rows.value_or(1))};
  };
  const KeyCuts cuts = CutIntegerKey(measure, parts);
  if (cuts.stuck) return std::nullopt;
  std::vector<KeyBound> bounds;
  for (const int64_t bound : cuts.bounds) bounds.push_back({spell(bound)});
  return bounds;
}

// Has the server step through the index once. Each bound is above the last by the server's own comparison.
std::vector<KeyBound> WalkBounds(MysqlConnection& connection, const MysqlSelect& select,
                                 std::span<const MysqlField> key, int64_t step_rows, size_t most) {
  std::vector<std::string> names;
  std::vector<std::string> spellings;
  for (const MysqlField& field : key) {
    names.push_back(QuoteMysqlName(field.name));
    spellings.push_back(Spelling(names.back(), KindOf(field)));
  }
  std::vector<KeyBound> bounds;
  while (bounds.size() < most) {
    MysqlResult next = connection.Query(
        Formatted("SELECT {0} FROM (SELECT {1} FROM {2}{3}{4} ORDER BY {1} LIMIT 1 OFFSET {5}) AS bound",
                  Join(spellings, ", "), Join(names, ", "), select.from, kByPrimaryKey,
                  WhereClause(bounds.empty() ? "" : CompareKey(names, ">", bounds.back()), select.where), step_rows));
    if (next.rows.empty()) break;
    bounds.push_back(std::move(next.rows.front()));
  }
  return bounds;
}

std::vector<KeyBound> SampleBounds(MysqlConnection& connection, const MysqlSelect& select, const MysqlField& field,
                                   int parts) {
  constexpr double kSampleRows = 10'000;
  const std::string name = QuoteMysqlName(field.name);
  const KeyKind kind = KindOf(field);
  const double rows = std::stod(
      connection.Query(Formatted("SELECT COUNT({}) FROM {}{}", name, select.from, WhereClause("", select.where)))
          .rows.at(0)
          .at(0));
  // The server sorts long strings by their start only, so whole ones could come out of order.
  const std::string value = kind == KeyKind::kString ? Formatted("LEFT({}, 48)", name) : name;
  const std::string sampled = Formatted("{} IS NOT NULL AND RAND() < {:.12f}", name, kSampleRows / (rows + 1));
  const std::vector<KeyBound> sample =
      connection
          .Query(Formatted("SELECT {} AS `penstock bound` FROM {}{} ORDER BY {}", Spelling(value, kind), select.from,
                           WhereClause(sampled, select.where), value))
          .rows;
  std::vector<KeyBound> bounds;
  for (int i = 1; i < parts && !sample.empty(); ++i) bounds.push_back(sample[sample.size() * i / parts]);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  return bounds;
}

}  // namespace

std::optional<int64_t> EstimateMysqlRows(MysqlConnection& connection, const MysqlSelect& select) {
  return Explain(connection, Formatted("SELECT 1 FROM {}{}", select.from, WhereClause("", select.where)));
}

int CountMysqlParts(const MysqlSelect& select, const ReadPlan& plan, int workers) {
  const int64_t by_bytes = select.where.empty() ? select.table->bytes / kMinSplitBytes : 0;
  const int64_t parts = std::max(plan.estimated_rows.value_or(0) / kMinSplitRows, by_bytes);
  return static_cast<int>(std::clamp<int64_t>(parts, 1, int64_t{workers} * kSplitsPerWorker));
}

std::vector<MysqlField> MysqlRangeKey(const MysqlSelect& select) {
  std::vector<MysqlField> key;
  for (const std::string& name : select.table->key) {
    const MysqlField& field = select.Field(name);
    // A real's spelling is rounded, and an index holds only the start of a long string.
    const KeyKind kind = KindOf(field);
    if (kind == KeyKind::kUnusable || kind == KeyKind::kReal || field.type == MYSQL_TYPE_BLOB) break;
    key.push_back(field);
  }
  return key;
}

void CutByPrimaryKey(MysqlConnection& connection, const MysqlSelect& select, int parts, ReadPlan& plan) {
  std::vector<MysqlField> key = MysqlRangeKey(select);
  std::optional<std::vector<KeyBound>> bounds;
  if (KindOf(key.front()) == KeyKind::kInteger) bounds = EstimateBounds(connection, select, key.front(), parts);
  if (bounds) {
    key.erase(key.begin() + 1, key.end());
  } else {
    // The estimate may be far too low, so the walk may take more steps than were planned.
    bounds = WalkBounds(connection, select, key, plan.estimated_rows.value_or(0) / parts + 1, size_t{16} * parts);
  }
  // Left to itself, the server may scan the whole of a smaller index for each range. --where may have a better one.
  AddSplits(select, key, *bounds, select.where.empty() ? kByPrimaryKey : "", plan);
  std::vector<std::string> names;
  for (const MysqlField& field : key) names.push_back(field.name);
  plan.method = "by ranges of " + Join(names, ", ");
}

void CutByColumn(MysqlConnection& connection, const MysqlSelect& select, const MysqlField& field, int workers,
                 ReadPlan& plan) {
  if (KindOf(field) == KeyKind::kUnusable) {
    throw Error(ErrorKind::kSource, Formatted("--split-by {} has a type that makes no ranges", field.name))
        .WithHint("a number, a date or text suits it best");
  }
  // Without an index, each range reads the whole of the table or runs the whole of the query.
  const std::vector<KeyBound> bounds = SampleBounds(connection, select, field, workers);
  AddSplits(select, {&field, 1}, bounds, "", plan);
  // IS NULL would also take the zero dates of a NOT NULL column, which fall in a range too.
  const std::string name = QuoteMysqlName(field.name);
  if (!bounds.empty()) plan.splits.push_back({select.ToSql(name + " <=> NULL"), "those with no " + name});
  plan.method = "by ranges of " + field.name;
}

}  // namespace penstock
