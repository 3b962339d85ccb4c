#include "lake/format_clues.h"

#include "lake/file_search.h"
#include "lake/glob.h"
#include "lake/partition_name.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

// The files in the first directory, at or below the path, that has any.
std::vector<std::string> FirstFiles(Store& store, const std::string& path) {
  const std::optional<Entry> entry = store.Stat(store.Resolve(path));
  if (!entry) return {};
  if (entry->kind != EntryKind::kDirectory) return {path};
  std::vector<std::string> files;
  for (const Entry& inner : store.List(path)) {
    if (IsHiddenName(inner.name) || IsDocument(inner.name)) continue;
    if (inner.kind != EntryKind::kDirectory) {
      files.push_back(JoinPath(path, inner.name));
    } else if (PartitionName::Parse(inner.name)) {
      if (std::vector<std::string> below = FirstFiles(store, JoinPath(path, inner.name)); !below.empty()) return below;
    }
  }
  return files;
}

}  // namespace

FormatClues FindFormatClues(Store& store, const std::string& path) {
  constexpr int64_t kHeadBytes = 4096;
  std::string start = store.Resolve(path);
  if (const std::optional<Glob> glob = GlobOf(store, path)) {
    const std::vector<Entry> matches = ExpandGlob(store, glob->base, glob->pattern);
    if (!matches.empty()) start = matches.front().name;
  }
  FormatClues clues{path};
  const std::vector<std::string> files = FirstFiles(store, start);
  for (const std::string& file : files) {
    clues.names.push_back(BaseName(file));
    const std::optional<Entry> entry = clues.head.empty() ? store.Stat(store.Resolve(file)) : std::nullopt;
    if (!entry || entry->kind != EntryKind::kFile) continue;
    clues.head.resize(std::min(entry->bytes, kHeadBytes));
    store.Open(file)->ReadAt(0, clues.head);
  }
  if (files.empty()) return clues;
  std::string table = ParentPath(files.front());
  while (IsPartition(store, table)) table = ParentPath(table);
  if (files.front() != start || CanSee(store, JoinPath(table, kStateFile)))
    clues.state = TableState::Read(store, table);
  return clues;
}

}  // namespace penstock
