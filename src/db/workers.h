#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/source.h"

namespace penstock {

// Adds to the one connection as many of the plan's as the server gives, and tells the plan if that is fewer.
template <class Connection, class Connect>
void ConnectWorkers(std::vector<std::unique_ptr<Connection>>& connections, SourcePlan& plan, const Connect& connect) {
  const size_t wanted = plan.workers;
  connections.resize(wanted);
  std::vector<std::string> failures(wanted);
  ForEachInParallel(wanted - 1, wanted - 1, [&](size_t item, size_t) {
    try {
      connections[item + 1] = connect();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnection) throw;
      failures[item] = error.what();
    }
  });
  std::erase(connections, nullptr);
  plan.workers = static_cast<int>(connections.size());
  if (connections.size() == wanted) return;
  plan.warnings.push_back(
      Formatted("only {} of {} connections could be used: {}", plan.workers, wanted, std::ranges::max(failures)));
}

}  // namespace penstock
