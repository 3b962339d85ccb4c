#include "catalog/table_files.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "lake/table_listing.h"
#include "store/digest.h"

namespace penstock {
namespace {

// The second is how Hadoop marks directories in object stores.
bool IsPassedOver(const std::string& name) { return IsHiddenName(name) || name.ends_with("_$folder$"); }

void AddToListing(Store& store, const std::string& top, const std::string& inner, PartListing& listing) {
  for (Entry& entry : store.List(JoinPath(top, inner))) {
    const std::string name = JoinPath(inner, entry.name);
    const std::string path = JoinPath(top, name);
    if (IsPassedOver(entry.name)) {
      listing.hidden.insert(name);
    } else if (entry.kind == EntryKind::kDirectory) {
      AddToListing(store, top, name, listing);
    } else if (entry.kind == EntryKind::kFile) {
      listing.files.emplace(name, PartListing::File{path, std::move(entry)});
    } else {
      PartListing::File file{store.Resolve(path), RequireEntry(store, store.Resolve(path)), true};
      if (file.entry.kind != EntryKind::kFile)
        throw Error(ErrorKind::kSource, path + " is neither a file nor a link to one");
      listing.files.emplace(name, std::move(file));
    }
  }
}

}  // namespace

std::vector<DataFile> ListDataFiles(Store& store, const std::string& directory) {
  const std::optional<Entry> top = store.Stat(directory);
  if (!top) return {};
  if (top->kind != EntryKind::kDirectory) return {{directory, top->bytes}};
  std::vector<DataFile> files;
  for (Entry& entry : store.List(directory)) {
    if (IsPassedOver(entry.name)) continue;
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

PartListing PartListing::Of(Store& store, const std::string& directory) {
  PartListing listing{.top = store.Stat(directory)};
  if (!listing.top) return listing;
  if (listing.top->kind == EntryKind::kDirectory) {
    AddToListing(store, directory, "", listing);
  } else {
    listing.files.emplace(BaseName(directory), File{directory, *listing.top});
  }
  return listing;
}

int64_t PartListing::bytes() const {
  int64_t sum = 0;
  for (const auto& [name, file] : files) sum += file.entry.bytes;
  return sum;
}

std::string PartListing::Stamp() const {
  Digest digest = Digest::Fastest();
  for (const auto& [name, file] : files) digest.Add(name + '\0' + StampOf(file.entry) + '\0');
  return digest.Finish();
}

std::string StampOf(const Entry& file) { return Formatted("{}:{}", file.bytes, file.version); }

}  // namespace penstock
