#include "lake/table_listing.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "format/common/file_names.h"
#include "lake/journal.h"
#include "lake/partition_name.h"
#include "store/remote/retry.h"

namespace penstock {
namespace {

bool IsMarker(std::string_view name) {
  return name == "_SUCCESS" || name == "_metadata" || name == "_common_metadata" || name == ".DS_Store" ||
         name.starts_with("_started_") || name.starts_with("_committed_") ||
         (name.starts_with('.') && name.ends_with(".crc"));
}

// penstock's own count in any format, so that a table can be replaced by one of another.
bool IsData(std::string_view name, const Format& format) {
  return format.IsDataName(name) || (name.starts_with("part-") && name.contains(kOwnFileMark) && KindOfFile(name));
}

void RefuseIfManaged(Store& store, const std::string& directory, const Entry& entry) {
  if (entry.name == kIncompleteFile) {
    throw Error(ErrorKind::kDestination, directory + " is incomplete: a migration into it has not finished")
        .WithHint("run that `penstock migrate` again, or wait for it");
  }
  if (entry.kind != EntryKind::kDirectory) return;
  std::string_view kind;
  if (entry.name == "_delta_log") kind = "a Delta Lake table";
  if (entry.name == ".hoodie") kind = "a Hudi table";
  if (entry.name == "_spark_metadata") kind = "the output of Spark streaming";
  if (IsAcidDirectory(entry.name)) kind = "a transactional Hive table";
  if (entry.name == "metadata" &&
      std::ranges::any_of(store.List(JoinPath(directory, entry.name)),
                          [](const Entry& file) { return file.name.ends_with(".metadata.json"); })) {
    kind = "an Iceberg table";
  }
  if (kind.empty()) return;
  throw Error(ErrorKind::kDestination,
              Formatted("{} is {}: only its own log says which of its files count", directory, kind))
      .WithHint("use a plain directory, and move the rows between the two with an engine that knows that format");
}

bool NamesPartition(const Entry& entry) {
  return entry.kind == EntryKind::kDirectory && !IsHiddenName(entry.name) && PartitionName::Parse(entry.name);
}

using Listings = std::map<std::string, std::vector<Entry>>;  // By their paths from the table.

// The table's directory and those of its partitions, in few round trips.
Listings ListPartitions(Store& store, const std::string& table) {
  Listings listings = {{"", store.List(table)}};
  if (store.capabilities().objects && std::ranges::any_of(listings[""], NamesPartition)) {
    listings[""].clear();
    for (Entry& entry : store.ListTree(table)) {
      const std::string path = std::exchange(entry.name, BaseName(entry.name));
      listings[ParentPath(path)].push_back(std::move(entry));
    }
    return listings;
  }
  for (std::vector<std::string> level = {""}; !level.empty();) {
    std::vector<std::string> next;
    for (const std::string& inner : level) {
      for (const Entry& entry : listings[inner]) {
        if (NamesPartition(entry)) listings[next.emplace_back(JoinPath(inner, entry.name))];
      }
    }
    ForEachInParallel(next.size(), store.capabilities().calls_at_once,
                      [&](size_t item, size_t) { listings.at(next[item]) = store.List(JoinPath(table, next[item])); });
    level = std::move(next);
  }
  return listings;
}

void SortEntries(Store& store, const std::string& table, Listings& listings, const std::string& inner,
                 const Format& format, TableListing& out) {
  const std::string directory = JoinPath(table, inner);
  for (const Entry& entry : std::exchange(listings[inner], {})) {
    if (entry.name == kMetaDirectory && inner.empty()) continue;
    RefuseIfManaged(store, directory, entry);
    std::string path = JoinPath(inner, entry.name);
    const bool file = entry.kind == EntryKind::kFile;
    if (IsHiddenName(entry.name)) {
      (file && IsMarker(entry.name) ? out.markers : out.hidden).push_back(std::move(path));
    } else if (file && IsData(entry.name, format)) {
      out.files.push_back({std::move(path), entry.bytes});
    } else if (NamesPartition(entry)) {
      SortEntries(store, table, listings, path, format, out);
    } else {
      out.strangers.push_back(std::move(path));
    }
  }
}

}  // namespace

bool IsDocument(const std::string& name) {
  const std::string lower = Lower(name);
  return lower == "readme" || lower == "readme.txt" || lower == "license" || lower.ends_with(".md");
}

bool IsAcidDirectory(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"base_", "delta_", "delete_delta_"}, [&](std::string_view prefix) {
        return name.starts_with(prefix) && name.size() > prefix.size() && IsDigit(name[prefix.size()]);
      });
}

std::vector<std::string> TableListing::PartitionKeys() const {
  std::vector<std::string> keys;
  if (files.empty()) return keys;
  for (const std::string& name : SplitAt(ParentPath(files.front().path), '/')) {
    if (const auto parsed = PartitionName::Parse(name)) keys.push_back(parsed->key);
  }
  return keys;
}

TableListing ListTable(Store& store, const std::string& table, const Format& format) {
  TableListing listing;
  Listings listings = ListPartitions(store, table);
  SortEntries(store, table, listings, "", format, listing);
  const std::set<std::string> doomed = DoomedFiles(store, table);
  std::erase_if(listing.files, [&](const TableListing::File& file) { return doomed.contains(file.path); });
  return listing;
}

void RefuseManagedTable(Store& store, const std::string& table) {
  for (const Entry& entry : store.List(table)) RefuseIfManaged(store, table, entry);
}

bool CanSee(Store& store, const std::string& path) {
  try {
    return store.Stat(path).has_value();
  } catch (const PassingError&) {
    throw;
  } catch (const Error& error) {
    if (store.capabilities().objects && error.kind() == ErrorKind::kConnection) return false;
    throw;
  }
}

Entry RequireEntry(Store& store, const std::string& path) {
  if (std::optional<Entry> entry = store.Stat(path)) return std::move(*entry);
  std::vector<std::string> neighbours;
  if (CanSee(store, ParentPath(path))) {
    for (const Entry& entry : store.List(ParentPath(path))) neighbours.push_back(entry.name);
  }
  throw Error(ErrorKind::kSource, path + " does not exist").WithHint(DidYouMean(BaseName(path), neighbours));
}

FileSummary InspectFile(Store& store, const std::string& path, const Format& format) {
  return NamingFile(path, [&] { return format.Inspect(*store.Open(path), path); });
}

}  // namespace penstock
