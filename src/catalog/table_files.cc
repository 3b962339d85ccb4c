#include "catalog/table_files.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "lake/table_listing.h"

namespace penstock {

std::vector<DataFile> ListDataFiles(Store& store, const std::string& directory) {
  const std::optional<Entry> top = store.Stat(directory);
  if (!top) return {};
  if (top->kind != EntryKind::kDirectory) return {{directory, top->bytes}};
  std::vector<DataFile> files;
  for (Entry& entry : store.List(directory)) {
    // Hadoop marks directories in object stores so.
    if (IsHiddenName(entry.name) || entry.name.ends_with("_$folder$")) continue;
    const std::string path = JoinPath(directory, entry.name);
    if (entry.kind == EntryKind::kOther) entry = RequireEntry(store, store.Resolve(path));
    if (entry.kind != EntryKind::kDirectory) {
      files.push_back({path, entry.bytes});
    } else if (entry.name.starts_with("HIVE_UNION_SUBDIR_")) {
      files.append_range(ListDataFiles(store, path));
    } else if (!store.List(path).empty()) {
      RefuseManagedTable(store, directory);
      throw Error(ErrorKind::kSource, Formatted("{} holds the directory {}, which may or may not be the table's data",
                                                directory, Excerpt(entry.name)))
          .WithHint("move its files up, or move it away");
    }
  }
  return files;
}

}  // namespace penstock
