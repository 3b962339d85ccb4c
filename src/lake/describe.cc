#include "lake/describe.h"

#include <map>
#include <ranges>

#include "core/error.h"
#include "lake/table_listing.h"
#include "lake/table_state.h"

namespace penstock {
namespace {

std::optional<int64_t> CountRows(Store& store, const std::string& path, const Format& format) {
  try {
    const FileSummary summary = format.Inspect(*store.Open(path), path);
    return summary.counted ? std::optional(summary.rows) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // A listing is how such a file is found, so it must not stop one.
  }
}

}  // namespace

std::vector<Listing> ListFiles(Store& store, const std::string& path, const Format& format) {
  const std::string root = store.Resolve(path);
  if (const Entry entry = RequireEntry(store, root); entry.kind != EntryKind::kDirectory) {
    return {{entry.name, "file", CountRows(store, root, format), entry.bytes}};
  }
  const TableListing listing = ListTable(store, root, format);
  std::map<std::string, Listing> found;
  for (const TableListing::File& file : listing.files) {
    const std::string partition = ParentPath(file.path);
    const std::string& name = partition.empty() ? file.path : partition;
    Listing& item = found.try_emplace(name, name, partition.empty() ? "file" : "partition", 0, 0).first->second;
    const std::optional<int64_t> rows = CountRows(store, JoinPath(root, file.path), format);
    item.rows = item.rows && rows ? std::optional(*item.rows + *rows) : std::nullopt;
    item.bytes = item.bytes.value_or(0) + file.bytes;
  }
  for (const std::string& name : listing.strangers) {
    const std::string inner = JoinPath(root, name);
    const Entry entry = RequireEntry(store, inner);
    if (entry.kind == EntryKind::kDirectory) {
      found[name] = {name, store.Stat(JoinPath(inner, kStateFile)) ? "table" : "directory"};
    } else {
      found[name] = {name, "file", std::nullopt, entry.bytes};
    }
  }
  return found | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace penstock
