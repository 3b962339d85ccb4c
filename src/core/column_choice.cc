#include "core/column_choice.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

std::vector<size_t> ChooseColumns(const std::vector<std::string>& names, const std::vector<std::string>& chosen) {
  std::vector<size_t> positions(chosen.empty() ? names.size() : 0);
  std::iota(positions.begin(), positions.end(), 0);
  for (const std::string& name : chosen) positions.push_back(RequireName(name, names, "column", ErrorKind::kSource));
  if (positions.empty()) throw Error(ErrorKind::kSource, "there are no columns to read");
  std::set<std::string_view> seen;
  for (const size_t position : positions) {
    if (seen.insert(names[position]).second) continue;
    throw Error(ErrorKind::kUsage, Formatted("two columns are named {}", Excerpt(names[position])))
        .WithHint(chosen.empty() ? "give one of them another name in the query, with AS" : "name it once in --columns");
  }
  return positions;
}

void SetKey(Schema& schema, std::vector<std::string> key) {
  const std::vector<std::string> names = schema.names();
  if (std::ranges::all_of(key, [&](const std::string& name) { return std::ranges::contains(names, name); })) {
    schema.key = std::move(key);
  }
}

Schema NamedAfter(Schema source, const std::vector<std::string>& names) {
  if (!source.by_position) return source;
  if (source.columns.size() != names.size()) {
    throw Error(ErrorKind::kDestination,
                Formatted("the source has no header, so its columns go by position, but it has {} and the table {}",
                          source.columns.size(), names.size()))
        .WithHint("name them with --rename column1=NAME,... or --from-schema; or add --from-header if it has one");
  }
  for (size_t i = 0; i < names.size(); ++i) source.columns[i].name = names[i];
  return source;
}

}  // namespace penstock
