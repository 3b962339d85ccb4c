#include "db/load/merge.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

void RefuseRepeatedKeys(LoadConnection& connection, const std::string& scratch, const std::vector<std::string>& key) {
  const std::vector<std::string> repeated = connection.QueryRow(connection.FirstRowOf(Formatted(
      "SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) > 1 ORDER BY {0}", NameList(connection, key), scratch)));
  if (repeated.empty()) return;
  std::vector<std::string> parts;
  for (size_t i = 0; i < key.size(); ++i) parts.push_back(Formatted("{} = {}", key[i], Excerpt(repeated[i])));
  throw Error(ErrorKind::kData, "the source has more than one row with " + Join(parts, " and "))
      .WithHint("give a --key that tells its rows apart, or leave only one row for each key");
}

// A collation may match 'abc' with 'ABC', or with 'abc '. The row then gets the source's spelling of its key too.
std::vector<std::string> RespelledKeys(LoadConnection& connection, const HeldTable& held,
                                       const std::vector<std::string>& key, const std::string& matching_rows) {
  std::vector<std::string> respelled;
  for (const TargetColumn& target : held.existing->columns) {
    if (target.column.type.id != TypeId::kString || !std::ranges::contains(key, target.column.name)) continue;
    const std::string name = connection.QuoteName(target.column.name);
    const std::string select =
        Formatted("SELECT 1 {} AND ({})", matching_rows, connection.Differ("t." + name, "s." + name));
    if (!connection.QueryRow(connection.FirstRowOf(select)).empty()) respelled.push_back(target.column.name);
  }
  return respelled;
}

}  // namespace

std::string NameList(const LoadConnection& connection, const std::vector<std::string>& names,
                     const std::string& prefix) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(prefix + connection.QuoteName(name));
  return Join(quoted, ", ");
}

MergeCounts MergeByKey(LoadConnection& connection, const HeldTable& held, const std::string& scratch,
                       const std::vector<std::string>& columns, const std::vector<std::string>& key, WriteMode mode) {
  const std::string& table = held.table;
  connection.Analyze(scratch);
  RefuseRepeatedKeys(connection, scratch, key);
  std::vector<std::string> matches;
  for (const std::string& name : key) matches.push_back(Formatted("t.{0} = s.{0}", connection.QuoteName(name)));
  const std::string match = Join(matches, " AND ");
  const std::string joined = Formatted("FROM {} s LEFT JOIN {} t ON {}", scratch, table, match);
  const std::string found = "t." + connection.QuoteName(key.front());
  const std::vector<std::string> figures =
      connection.QueryRow(connection.Locking(Formatted("SELECT count({}), count(*) {}", found, joined)));
  const int64_t matched = std::stoll(figures[0]);
  const int64_t unmatched = std::stoll(figures[1]) - matched;
  if (figures[1] != connection.QueryRow("SELECT count(*) FROM " + scratch).front()) {
    throw Error(ErrorKind::kDestination, Formatted("the table has several rows for one value of {}", Join(key, ", ")))
        .WithHint("give a --key that tells its rows apart");
  }

  const std::string matching_rows = Formatted("{} WHERE {} IS NOT NULL", joined, found);
  const std::vector<std::string> respelled = RespelledKeys(connection, held, key, matching_rows);
  std::vector<std::string> assignments;
  std::vector<std::string> differences;
  for (const std::string& name : columns) {
    if (std::ranges::contains(key, name) && !std::ranges::contains(respelled, name)) continue;
    const std::string quoted = connection.QuoteName(name);
    assignments.push_back(Formatted("{0} = s.{0}", quoted));
    differences.push_back(connection.Differ("t." + quoted, "s." + quoted));
  }

  MergeCounts counts;
  if (!assignments.empty() && matched > 0) {
    counts.updated = connection.UpdateFrom(table, scratch, assignments, match);
    // A trigger may skip the updates that would change nothing.
    const std::string stale =
        connection.FirstRowOf(Formatted("SELECT 1 {} AND ({})", matching_rows, Join(differences, " OR ")));
    if (counts.updated < matched && !connection.QueryRow(stale).empty()) throw RowsLeftOut(matched - counts.updated);
  }
  if (mode == WriteMode::kUpdate) {
    counts.unmatched = unmatched;
  } else if (unmatched > 0) {
    counts.inserted = connection.InsertFrom(
        held, NameList(connection, columns),
        Formatted("SELECT {} {} WHERE {}", NameList(connection, columns, "s."), joined, connection.IsNull(found)));
    if (counts.inserted < unmatched) throw RowsLeftOut(unmatched - counts.inserted);
  }
  return counts;
}

}  // namespace penstock
