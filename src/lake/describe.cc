#include "lake/describe.h"

#include <map>
#include <ranges>

#include "core/error.h"
#include "core/parallel.h"
#include "lake/table_listing.h"
#include "lake/table_state.h"

namespace penstock {
namespace {

std::optional<int64_t> CountRows(Store& store, const std::string& path, const Format& format) {
  try {
    const FileSummary summary = format.Inspect(*store.Open(path), path);
    return summary.counted ? std::optional(summary.rows) : std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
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
  std::vector<std::optional<int64_t>> counts(listing.files.size());
  const size_t threads = store.capabilities().calls_at_once;
  ForEachInParallel(counts.size(), threads, [&](size_t item, size_t) {
    counts[item] = CountRows(store, JoinPath(root, listing.files[item].path), format);
  });
  for (const auto& [file, rows] : std::views::zip(listing.files, counts)) {
    const std::string partition = ParentPath(file.path);
    const std::string& name = partition.empty() ? file.path : partition;
    Listing& item = found.try_emplace(name, name, partition.empty() ? "file" : "partition", 0, 0).first->second;
    item.rows = item.rows && rows ? std::optional(*item.rows + *rows) : std::nullopt;
    item.bytes = item.bytes.value_or(0) + file.bytes;
  }
  std::vector<Listing> others(listing.strangers.size());
  ForEachInParallel(others.size(), threads, [&](size_t item, size_t) {
    const std::string& name = listing.strangers[item];
    const std::string inner = JoinPath(root, name);
    const std::optional<Entry> entry = store.Stat(inner);
    if (entry && entry->kind == EntryKind::kDirectory) {
      others[item] = {name, store.Stat(JoinPath(inner, kStateFile)) ? "table" : "directory"};
    } else {
      others[item] = {name, "file", std::nullopt, entry.transform([](const Entry& file) { return file.bytes; })};
    }
  });
  for (Listing& other : others) found[other.name] = other;
  return found | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace penstock
