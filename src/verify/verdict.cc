#include "verify/verdict.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kMostSamples = 10;

using RowsOfKey = std::array<std::vector<const KeptRows::Row*>, 2>;

class RowComparison {
 public:
  RowComparison(const std::vector<std::string>& names, Verdict& verdict)
      : names_(names), verdict_(verdict), differing_(std::from_range, verdict.columns) {}

  void Add(RowsOfKey rows) {
    RowsOfKey own;
    for (auto& side : rows) std::ranges::sort(side, {}, &KeptRows::Row::hash);
    for (const size_t side : {0, 1}) {
      std::ranges::set_difference(rows[side], rows[1 - side], std::back_inserter(own[side]), {}, &KeptRows::Row::hash,
                                  &KeptRows::Row::hash);
    }
    const auto changed = std::min(std::ssize(own[0]), std::ssize(own[1]));
    verdict_.changed_rows += changed;
    for (const size_t side : {0, 1}) verdict_.own_rows[side] += std::ssize(own[side]) - changed;
    if (own[0].empty() && own[1].empty()) return;

    const size_t shown = own[0].empty() ? 1 : 0;
    const KeptRows::Row& row = *own[shown].front();
    Verdict::Sample sample{KeyOf(row), {std::ssize(rows[0]), std::ssize(rows[1])}};
    for (size_t i = 0; i < names_.size(); ++i) {
      if (changed == 0) {
        sample.fields.emplace_back(names_[i]).values.at(shown) = row.values[i];
      } else if (row.hashes[i] != own[1].front()->hashes[i]) {
        sample.fields.push_back({names_[i], std::array{row.values[i], own[1].front()->values[i]}});
        differing_.insert(names_[i]);
      }
    }
    if (verdict_.samples.size() < kMostSamples) verdict_.samples.push_back(std::move(sample));
  }

  void Finish() {
    verdict_.columns = names_;
    std::erase_if(verdict_.columns, [&](const std::string& name) { return !differing_.contains(name); });
    std::ranges::sort(verdict_.samples, {},
                      [](const Verdict::Sample& each) { return std::pair(each.key.size(), each.key); });
  }

 private:
  std::string KeyOf(const KeptRows::Row& row) const {
    std::vector<std::string> parts;
    for (const std::string& name : verdict_.key)
      parts.push_back(name + " = " + row.values[std::ranges::find(names_, name) - names_.begin()]);
    return Join(parts, " and ");
  }

  const std::vector<std::string>& names_;
  Verdict& verdict_;
  std::set<std::string> differing_;
};

}  // namespace

std::vector<bool> CompareTallies(const std::array<Tally, 2>& tallies, const std::vector<std::string>& names,
                                 Verdict& verdict) {
  const auto& [a, b] = tallies;
  verdict.rows = {a.rows, b.rows};
  // A row more or less changes the sum of every column.
  const bool same_rows = a.rows == b.rows && (verdict.key.empty() || a.keys == b.keys);
  for (size_t i = 0; same_rows && i < names.size(); ++i) {
    if (a.columns[i] != b.columns[i]) verdict.columns.push_back(names[i]);
  }
  verdict.rows_differ = a.buckets != b.buckets || a.columns != b.columns || a.rows != b.rows;
  return {std::from_range, std::views::zip_transform(std::not_equal_to(), a.buckets, b.buckets)};
}

void CompareRows(const std::array<KeptRows, 2>& kept, const std::vector<std::string>& names, Verdict& verdict) {
  std::map<uint64_t, RowsOfKey> by_key;
  for (const size_t side : {0, 1}) {
    for (const auto& [bucket, rows] : kept.at(side).rows) {
      if (!kept[0].wanted[bucket] || !kept[1].wanted[bucket]) continue;
      for (const KeptRows::Row& row : rows) by_key[row.key].at(side).push_back(&row);
    }
  }
  RowComparison comparison(names, verdict);
  for (RowsOfKey& rows : by_key | std::views::values) comparison.Add(std::move(rows));
  comparison.Finish();
}

}  // namespace penstock
