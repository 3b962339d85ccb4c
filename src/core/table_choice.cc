#include "core/table_choice.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

class Pattern {
 public:
  explicit Pattern(std::string_view typed) : typed_(typed) {
    char closing = '\0';
    for (size_t at = 0; at < typed.size(); ++at) {
      const char c = typed[at];
      if (c == closing && typed.substr(at + 1).starts_with(c)) {
        AddPlain(typed[at++]);
      } else if (c == closing) {
        closing = '\0';
      } else if (closing == '\0' && parts_.back().empty() && std::string_view("\"`[").contains(c)) {
        closing = c == '[' ? ']' : c;
      } else if (closing == '\0' && c == '.' && parts_.size() == 1) {
        parts_.emplace_back();
      } else if (closing == '\0' && (c == '*' || c == '?')) {
        parts_.back() += c;
        wild_ = true;
      } else {
        AddPlain(c);
      }
    }
  }

  bool wild() const { return wild_; }
  bool qualified() const { return parts_.size() == 2; }

  bool MatchesSchema(const TableName& table) const {
    return !qualified() || fnmatch(parts_.front().c_str(), table.schema.c_str(), FNM_CASEFOLD) == 0;
  }

  // `flags` are those of fnmatch().
  bool Matches(const TableName& table, int flags) const {
    const auto fits = [&](const std::string& part, const std::string& name) {
      return fnmatch(part.c_str(), name.c_str(), flags) == 0;
    };
    if (!wild_ && table.default_schema && table.name == typed_) return true;
    return fits(parts_.back(), table.name) && (!qualified() || fits(parts_.front(), table.schema));
  }

 private:
  void AddPlain(char c) {
    if (std::string_view("*?[\\").contains(c)) parts_.back() += '\\';
    parts_.back() += c;
  }

  std::string typed_;
  std::vector<std::string> parts_{1};
  bool wild_ = false;
};

struct Candidate {
  TableName name;
  bool base;
  bool chosen;
};

Error NoMatch(std::string_view option, const std::string& typed, const std::vector<Candidate>& candidates) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Candidate& candidate : candidates) names.push_back(candidate.name.display());
  const auto elsewhere = std::ranges::find(candidates, typed, [](const Candidate& c) { return c.name.name; });
  const std::string near =
      elsewhere == candidates.end() ? DidYouMean(typed, names) : "did you mean " + elsewhere->name.display() + '?';
  return Error(ErrorKind::kSource, Formatted("{} {} matches no table", option, Excerpt(typed)))
      .WithHint(near.empty() ? "`penstock ls` lists the tables" : near);
}

void Include(const std::string& typed, std::vector<Candidate>& candidates) {
  const Pattern pattern(typed);
  std::vector<Candidate*> found;
  for (const int flags : {pattern.wild() ? FNM_CASEFOLD : 0, FNM_CASEFOLD}) {
    for (Candidate& candidate : candidates) {
      const bool in_reach = pattern.wild() ? candidate.base : pattern.qualified() || candidate.name.default_schema;
      if (in_reach && pattern.Matches(candidate.name, flags)) found.push_back(&candidate);
    }
    if (!found.empty()) break;
  }
  const auto in_schema = [&](const Candidate& candidate) { return pattern.MatchesSchema(candidate.name); };
  if (found.empty() && !candidates.empty() && std::ranges::none_of(candidates, in_schema)) {
    throw NoMatch("--table", typed, candidates)
        .WithHint("none is in that schema; from MySQL, the tables of one run must all be in the URL's database");
  }
  if (found.empty()) throw NoMatch("--table", typed, candidates);
  if (found.size() > 1 && !pattern.wild()) {
    throw Error(ErrorKind::kSource,
                Formatted("{} could be {} or {}", Excerpt(typed), found[0]->name.quoted(), found[1]->name.quoted()))
        .WithHint("give the name in its exact letter case");
  }
  for (Candidate* candidate : found) candidate->chosen = true;
}

void Exclude(const std::string& typed, std::vector<Candidate>& candidates) {
  const Pattern pattern(typed);
  bool found = pattern.wild();
  for (Candidate& candidate : candidates) {
    if (!pattern.Matches(candidate.name, FNM_CASEFOLD)) continue;
    found = true;
    candidate.chosen = false;
  }
  if (!found) throw NoMatch("--exclude", typed, candidates);
}

}  // namespace

bool TableChoice::several() const {
  return all || !excluded.empty() || names.size() > 1 || (!names.empty() && Pattern(names.front()).wild());
}

std::vector<TableName> ChooseTables(const std::vector<Listing>& listings, const TableChoice& choice) {
  std::vector<Candidate> candidates;
  for (const Listing& listing : listings) {
    if (!listing.table) continue;
    const bool base = listing.base_table && !listing.table->name.starts_with("_penstock");
    candidates.push_back({*listing.table, base, base && choice.all});
  }
  for (const std::string& typed : choice.names) Include(typed, candidates);
  for (const std::string& typed : choice.excluded) Exclude(typed, candidates);
  std::vector<TableName> tables;
  for (const Candidate& candidate : candidates) {
    if (candidate.chosen) tables.push_back(candidate.name);
  }
  if (tables.empty()) {
    throw Error(ErrorKind::kSource, "there is no table to copy").WithHint("`penstock ls` shows what the source holds");
  }
  // Runs that hold their tables in one order cannot wait for each other.
  std::ranges::sort(tables, {},
                    [](const TableName& table) { return std::pair(Lower(table.display()), table.display()); });
  return tables;
}

}  // namespace penstock
