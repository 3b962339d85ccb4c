#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/evidence.h"
#include "engine/cast_choice.h"
#include "engine/job.h"

namespace penstock {

// What is to become of each of the source's columns.
class ColumnPlan {
 public:
  // Applies the job's renames and casts, and the types that the sink has fixed. Reports every problem that it can see
  // at once. `sink` may be null.
  ColumnPlan(const Job& job, const ReadPlan& plan, CastChoice& choice, Sink* sink);

  // The source's columns and types, under their new names.
  const Schema& source() const { return source_; }

  // Nothing for a column whose values are to decide.
  const std::vector<std::optional<Target>>& known() const { return known_; }
  bool needs_values() const;
  // Whether the destination has settled the column's type, so that no --cast can change it.
  bool fixed(size_t column) const { return fixed_[column]; }

  // All the targets, given the evidence for each column.
  std::vector<std::optional<Target>> Decide(const std::vector<Evidence>& evidence) const;
  Schema Typed(const std::vector<std::optional<Target>>& targets) const;
  // Tells of each column that has not got the type that it was declared with, or whose numbers have become text.
  std::vector<std::string> Widenings(const Schema& typed, const std::vector<Evidence>& evidence) const;

 private:
  Schema source_;
  std::vector<std::optional<Target>> known_;
  std::vector<bool> fixed_;
  UnfitRule unfit_;
};

}  // namespace penstock
