#pragma once

#include <cstddef>
#include <vector>

namespace penstock {

// A foreign key between two of a job's tables, by their numbers.
struct TableLink {
  size_t child;
  size_t parent;
  bool deferrable;
};

struct TableOrder {
  std::vector<size_t> order;   // Each table after those that it has a foreign key to, as far as that can be.
  std::vector<bool> in_cycle;  // For each table.
};

// A cycle is cut at its deferrable keys, or else where it closes.
TableOrder OrderTables(size_t tables, const std::vector<TableLink>& links);

}  // namespace penstock
