#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "catalog/catalog_source.h"
#include "core/table_choice.h"
#include "sync/file_copy.h"

namespace penstock {

// One move of tables, with their files and definitions, between two catalogs.
struct Migration {
  CatalogOrigin from;
  CatalogPlace to;
  TableChoice tables{};                          // With no names, it is every table and view.
  std::map<std::string, std::string> renames{};  // Of tables.
  std::string where{};                           // On partition keys.
  std::string format{};                          // To convert to. If it is empty, files move byte for byte.
  std::string location{};                        // The parent of new tables. By default they lie in their database's.
  bool overwrites = false;                       // It may replace and remove what no migration put in the target.
  bool deletes = false;                          // It removes what a migration put there and the source no longer has.
  CopyOptions copy{};
  size_t memory_bytes = 0;
  std::function<void(const std::string&)> notify{};  // Called on any thread.
  // Set by RunMigration(): whether a file lies in any of the chosen tables or their partitions.
  std::function<bool(const std::string& path)> is_in_source{};

  bool dry_run() const { return copy.dry_run; }
};

// What became of a table or view; or in a dry run, what would.
struct MigratedTable {
  // A partition, or a table that has none, to which something was done.
  struct Part {
    std::string name;
    std::string_view action;  // "add", "update" or "drop".
    int64_t files = 0;
    int64_t bytes = 0;
    int64_t removed_files = 0;
  };

  std::string source;
  std::string target;
  bool view = false;
  bool created = false;
  bool altered = false;
  std::vector<Part> parts{};
  int64_t unchanged_partitions = 0;
  std::vector<std::string> notes{};  // What the options came to.
  std::vector<std::string> warnings{};
  std::vector<Error> errors{};  // One for each part that stayed behind, or for all that had not yet moved.
};

// Makes the checks that concern all tables, and throws before anything is written if one fails. After that a table's
// failure is in its result, and stops no other. Only cancelling throws; what had moved by then stays.
std::vector<MigratedTable> RunMigration(const Migration& migration, CopyProgress& progress, const CancelToken& cancel);

}  // namespace penstock
