#pragma once

#include <string>
#include <vector>

#include "core/source.h"

// What --all-tables, --table and --exclude mean to every source.
namespace penstock {

// A name is [SCHEMA.]NAME, in which * and ? are wildcards unless they stand in quotes.
struct TableChoice {
  bool all = false;
  std::vector<std::string> names{};
  std::vector<std::string> excluded{};

  // Whether it could come to any number of tables. The destination is then their parent, even if there is only one.
  bool several() const;
};

// The chosen tables, sorted. Throws if there is none, if a name finds none, or if a plain exclusion finds none: a slip
// there would copy the very table that was to stay behind.
std::vector<TableName> ChooseTables(const std::vector<Listing>& listings, const TableChoice& choice);

}  // namespace penstock
