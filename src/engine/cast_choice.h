#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/job.h"

namespace penstock {

// Finds the columns that each --cast means, among all the tables of a job.
class CastChoice {
 public:
  explicit CastChoice(const std::vector<Cast>& casts) : casts_(&casts), used_(casts.size()) {}

  // For each column, the type that it is cast to. A column answers to its name in `plan` and in `renamed`.
  std::vector<std::optional<Type>> TypesFor(const ReadPlan& plan, const Schema& renamed);

  // Call it after the last table. Throws if a column that was named is in none, and warns of such a type.
  void CheckAllUsed(std::vector<std::string>& warnings) const;

 private:
  const std::vector<Cast>* casts_;
  std::vector<bool> used_;
  std::vector<std::string> names_;  // Of all the columns seen.
};

}  // namespace penstock
