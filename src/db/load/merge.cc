#include "db/load/merge.h"

#include <algorithm>
#include <format>

#include "core/text.h"

namespace penstock {
namespace {

void RefuseRepeatedKeys(LoadConnection& connection, const std::string& scratch, const std::vector<std::string>& key) {
  const std::vector<std::string> repeated = connection.QueryRow(connection.FirstRowOf(std::format(
      "SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) > 1 ORDER BY {0}", NameList(connection, key), scratch)));
  if (repeated.empty()) return;
  std::vector<std::string> parts;
  for (size_t i = 0; i < key.size(); ++i) parts.push_back(std::format("{} = {}", key[i], Excerpt(repeated[i])));
  throw Error(ErrorKind::kData, "the source has more than one row with " + Join(parts, " and "))
      .WithHint("give a --key that tells its rows apart, or leave only one row for each key");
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
  std::vector<std::string> assignments;
  std::vector<std::string> differences;
  for (const std::string& name : columns) {
    const std::string pair = std::format("{0} = s.{0}", connection.QuoteName(name));
    if (std::ranges::contains(key, name)) {
      matches.push_back("t." + pair);
    } else {
      assignments.push_back(pair);
      differences.push_back(connection.Differ("t." + connection.QuoteName(name), "s." + connection.QuoteName(name)));
    }
  }
  const std::string match = Join(matches, " AND ");
  const std::string joined = std::format("FROM {} s LEFT JOIN {} t ON {}", scratch, table, match);
  const std::string found = "t." + connection.QuoteName(key.front());
  const std::vector<std::string> figures =
      connection.QueryRow(std::format("SELECT count({}), count(*) {}", found, joined));
  const int64_t matched = std::stoll(figures[0]);
  const int64_t unmatched = std::stoll(figures[1]) - matched;
  if (figures[1] != connection.QueryRow("SELECT count(*) FROM " + scratch).front()) {
    throw Error(ErrorKind::kDestination, std::format("the table has several rows for one value of {}", Join(key, ", ")))
        .WithHint("give a --key that tells its rows apart");
  }

  MergeCounts counts;
  if (!assignments.empty() && matched > 0) {
    counts.updated = connection.UpdateFrom(table, scratch, assignments, match);
    // A trigger may skip the updates that would change nothing.
    const std::string stale = connection.FirstRowOf(
        std::format("SELECT 1 {} WHERE {} IS NOT NULL AND ({})", joined, found, Join(differences, " OR ")));
    if (counts.updated < matched && !connection.QueryRow(stale).empty()) throw RowsLeftOut(matched - counts.updated);
  }
  if (mode == WriteMode::kUpdate) {
    counts.unmatched = unmatched;
  } else if (unmatched > 0) {
    counts.inserted = connection.InsertFrom(
        held, NameList(connection, columns),
        std::format("SELECT {} {} WHERE {} IS NULL", NameList(connection, columns, "s."), joined, found));
    if (counts.inserted < unmatched) throw RowsLeftOut(unmatched - counts.inserted);
  }
  return counts;
}

}  // namespace penstock
