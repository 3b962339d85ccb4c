#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/statistics.h"
#include "core/sink.h"
#include "lake/journal.h"

namespace penstock {

// What a catalog must be told of a commit to a table's directory. It is committed with the files, and cleared once the
// catalog has it all, so whoever finds one can finish what a killed run began.
struct Registration {
  // A partition that got files, or the table itself.
  struct Part {
    std::string directory;  // Relative to the table.
    bool replaced = false;
    std::optional<Statistics> statistics{};  // Not stored: they may be out of date by the time that it is read.
  };

  std::string table{};                    // As DATABASE.NAME.
  bool creates = false;                   // Its mode was `create`.
  std::optional<CatalogTable> created{};  // If the catalog had none.
  std::vector<Part> parts{};
  std::vector<std::string> dropped{};  // The names of partitions.

  // The one that the state holds for that table, if any.
  static std::optional<Registration> Find(const std::optional<TableState>& state, const std::string& table);
  std::string ToJson() const;

  // Can be repeated. `location` is the table's.
  void Apply(Catalog& catalog, const std::string& location) const;
};

// The partition that lies in that directory of the table, and is laid out as the table is.
CatalogPartition PartitionAt(const CatalogTable& table, const std::string& directory);

}  // namespace penstock
