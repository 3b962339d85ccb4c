#include "db/load/merge.h"

#include <algorithm>
#include <format>

#include "core/text.h"

namespace penstock {
namespace {

void RefuseRepeatedKeys(LoadConnection& connection, const std::string& scratch, const std::vector<std::string>& key) {
  const std::vector<std::string> repeated = connection.QueryRow(std::format(
      "SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) > 1 ORDER BY {0} LIMIT 1", NameList(connection, key), scratch));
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

MergeCounts MergeByKey(LoadConnection& connection, const std::string& table, const std::string& scratch,
                       const std::vector<std::string>& columns, const std::vector<std::string>& key, WriteMode mode) {
  connection.Analyze(scratch);
  RefuseRepeatedKeys(connection, scratch, key);
  std::vector<std::string> matches;
  std::vector<std::string> assignments;
  for (const std::string& name : columns) {
    const std::string pair = std::format("{0} = s.{0}", connection.QuoteName(name));
    if (std::ranges::contains(key, name)) {
      matches.push_back("t." + pair);
    } else {
      assignments.push_back(pair);
    }
  }
  const std::string match = Join(matches, " AND ");
  MergeCounts counts;
  if (!assignments.empty()) counts.updated = connection.UpdateFrom(table, scratch, assignments, match);
  const std::string new_rows = std::format("FROM {} AS s LEFT JOIN {} AS t ON {} WHERE t.{} IS NULL", scratch, table,
                                           match, connection.QuoteName(key.front()));
  if (mode == WriteMode::kUpdate) {
    counts.unmatched = std::stoll(connection.QueryRow("SELECT count(*) " + new_rows).front());
  } else {
    counts.inserted = connection.InsertFrom(NameList(connection, columns),
                                            std::format("SELECT {} {}", NameList(connection, columns, "s."), new_rows));
  }
  return counts;
}

}  // namespace penstock
