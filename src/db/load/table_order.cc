#include "db/load/table_order.h"

namespace penstock {
namespace {

using Parents = std::vector<std::vector<size_t>>;

// Adds the table and its ancestors to `order`, parents first, but for those that have been seen.
void Visit(size_t table, const Parents& parents, std::vector<bool>& seen, std::vector<size_t>& order) {
  if (seen[table]) return;
  seen[table] = true;
  for (const size_t parent : parents[table]) Visit(parent, parents, seen, order);
  order.push_back(table);
}

}  // namespace

TableOrder OrderTables(size_t tables, const std::vector<TableLink>& links) {
  Parents all(tables);
  for (const TableLink& link : links) all[link.child].push_back(link.parent);
  TableOrder result{.order = {}, .in_cycle = std::vector<bool>(tables)};
  Parents binding(tables);
  for (const TableLink& link : links) {
    std::vector<bool> reached(tables);
    std::vector<size_t> ancestors;
    Visit(link.parent, all, reached, ancestors);
    if (reached[link.child]) result.in_cycle[link.child] = true;
    if (!reached[link.child] || !link.deferrable) binding[link.child].push_back(link.parent);
  }
  std::vector<bool> seen(tables);
  for (size_t table = 0; table < tables; ++table) Visit(table, binding, seen, result.order);
  return result;
}

}  // namespace penstock
