#include "catalog/table_search.h"

#include <algorithm>
#include <atomic>
#include <expected>
#include <ranges>
#include <set>

#include "catalog/dump_check.h"
#include "catalog/hive_types.h"
#include "catalog/location.h"
#include "catalog/registration.h"
#include "catalog/table_files.h"
#include "catalog/table_reading.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "lake/partition_pruning.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

constexpr size_t kLocationsAtOnce = 16;

// One look at a table.
class TableSearch {
 public:
  TableSearch(const CatalogOrigin& origin, const CatalogTable& table, const CancelToken& cancel)
      : origin_(&origin),
        table_(&table),
        cancel_(&cancel),
        top_(OpenLocation(table.storage.location, *origin.stores)) {}

  // Nothing if a commit overtook it.
  std::optional<FoundFiles> Look(const std::string& where, const TimeZone& zone) {
    const std::optional<TableState> state = ReadState();
    if (table_->partition_keys.empty()) {
      Note("", {.values = {}, .storage = table_->storage});
    } else {
      FindPartitions(Registration::Find(state, table_->display()));
      Prune(where, zone);
    }
    ListFiles();
    const auto mark = [](const TableState& each) { return std::pair(each.sequence, each.unregistered); };
    if (ReadState().transform(mark) != state.transform(mark)) return std::nullopt;

    const bool all_own = std::ranges::all_of(parts_ | std::views::values, [](const Part& part) {
      return std::ranges::all_of(part.files,
                                 [](const DataFile& file) { return BaseName(file.path).contains(kOwnFileMark); });
    });
    defined_ = ColumnsOf(*table_, state && all_own ? &state->schema : nullptr);
    FoundFiles found{.name = table_->name, .files = {}};
    for (const Part& part : parts_ | std::views::values) AddFiles(part, found);
    if (!HasAvroSchema(*table_) || found.files.empty()) found.defined = defined_;
    if (found.files.empty() && !table_->storage.dumped)
      RequireSharedDisk(table_->storage.location, 1, *origin_->stores);
    if (missing_ > 0) {
      found.warnings.push_back(Formatted("the catalog names {} where there is nothing, which Hive takes for no rows",
                                         FormatCount(missing_, "location")));
    }
    if (unparsed_ > 0) {
      found.warnings.push_back(Formatted("{} did not fit the type of its key, and read as NULL, as in Hive",
                                         FormatCount(unparsed_, "partition value")));
    }
    return found;
  }

 private:
  // All that a partition's files need of its definition.
  struct Stored {
    StoredFormat format;
    size_t columns = 0;

    auto operator<=>(const Stored&) const = default;
  };
  struct Part {
    std::vector<std::string> values;
    std::string location;
    std::expected<const Stored*, Error> stored;  // An unknown format matters only where there are files.
    std::optional<Dumped> dumped{};
    std::shared_ptr<Store> store{};
    std::vector<DataFile> files{};
  };

  bool TopIsDirectory() const { return top_.store->Stat(top_.path).value_or(Entry()).kind == EntryKind::kDirectory; }
  std::optional<TableState> ReadState() const {
    return TopIsDirectory() ? TableState::Read(*top_.store, top_.path) : std::nullopt;
  }

  void Note(const std::string& name, const CatalogPartition& partition) {
    const CatalogStorage& storage = partition.storage;
    Part part{partition.values, storage.location, nullptr, storage.dumped};
    try {
      part.stored = &formats_.try_emplace({FormatOf(storage, *table_), storage.columns.size()}).first->first;
    } catch (Error& error) {
      if (!name.empty()) error.AddContext("partition " + name);
      part.stored = std::unexpected(error);
    }
    parts_.insert_or_assign(name, std::move(part));
  }

  void FindPartitions(const std::optional<Registration>& unfinished) {
    Catalog& catalog = *origin_->place.catalog;
    catalog.ReadPartitions(*table_, catalog.PartitionNames(*table_), [&](const CatalogPartition& partition) {
      cancel_->ThrowIfCancelled();
      Note(partition.NameIn(*table_), partition);
    });
    if (!unfinished) return;
    for (const std::string& name : unfinished->dropped) parts_.erase(name);
    for (const Registration::Part& part : unfinished->parts) {
      const CatalogPartition partition = PartitionAt(*table_, part.directory);
      Note(partition.NameIn(*table_), partition);
    }
  }

  void Prune(const std::string& where, const TimeZone& zone) {
    // Whether a timestamp is an instant, and so what the condition means, is known only from the files.
    const auto timed = [](const CatalogColumn& key) { return key.type.starts_with("timestamp"); };
    if (where.empty() || std::ranges::any_of(table_->partition_keys, timed)) return;
    defined_ = ColumnsOf(*table_, nullptr);
    FoundFiles each{.name = table_->name, .files = {}, .defined = defined_};
    for (const auto& [name, part] : parts_) each.files.push_back({name, ValuesOf(part)});
    std::map<std::string, Part> chosen;
    for (const FoundFile& kept : PrunePartitions(each, where, zone).files) chosen.insert(parts_.extract(kept.path));
    parts_ = std::move(chosen);
    unparsed_ = 0;
  }

  void ListFiles() {
    std::vector<Part*> parts;
    for (Part& part : parts_ | std::views::values) parts.push_back(&part);
    ForEachInParallel(parts.size(), kLocationsAtOnce, [&](size_t i, size_t) {
      cancel_->ThrowIfCancelled();
      const Location location = OpenLocation(parts[i]->location, *origin_->stores);
      parts[i]->store = location.store;
      const std::optional<Dumped>& dumped = parts[i]->dumped;
      if (dumped) {
        const PartListing listing = ListDumped(parts[i]->location, *dumped, *origin_->stores);
        if (origin_->reads_rows) CheckChecksums(*location.store, listing, *dumped, *cancel_);
      }
      parts[i]->files = ListDataFiles(*location.store, location.path);
      if (parts[i]->files.empty() && !dumped && !location.store->capabilities().objects &&
          !location.store->Stat(location.path))
        ++missing_;
    });
    std::set<std::string> doomed;
    if (TopIsDirectory()) {
      RefuseManagedTable(*top_.store, top_.path);
      for (const std::string& inner : DoomedFiles(*top_.store, top_.path)) doomed.insert(JoinPath(top_.path, inner));
    }
    for (Part* part : parts)
      std::erase_if(part->files, [&](const DataFile& file) { return file.bytes == 0 || doomed.contains(file.path); });
  }

  std::vector<PartitionName> ValuesOf(const Part& part) {
    return ReadPartitionValues(part.values, defined_.schema, unparsed_);
  }

  void AddFiles(const Part& part, FoundFiles& found) {
    if (part.files.empty()) return;
    if (!part.stored) throw Error(part.stored.error());
    const std::vector<PartitionName> partition = ValuesOf(part);
    std::shared_ptr<const Format>& format = formats_.at(**part.stored);
    const Stored& stored = **part.stored;
    if (!format) format = ReadingFormat(origin_->make_format, *table_, defined_.schema, stored.format, stored.columns);
    for (const DataFile& file : part.files) {
      RefuseLzo(file.path);
      found.files.push_back({file.path, partition, part.store, format});
    }
  }

  const CatalogOrigin* origin_;
  const CatalogTable* table_;
  const CancelToken* cancel_;
  Location top_;
  std::map<std::string, Part> parts_;  // By name.
  std::map<Stored, std::shared_ptr<const Format>> formats_;
  FileColumns defined_;
  int64_t unparsed_ = 0;
  std::atomic<int64_t> missing_ = 0;
};

}  // namespace

FoundFiles FindTableFiles(const CatalogOrigin& origin, const CatalogTable& table, const std::string& where,
                          const TimeZone& zone, const CancelToken& cancel) {
  constexpr int kMaxLooks = 10;
  for (int look = 0; look < kMaxLooks; ++look) {
    if (std::optional<FoundFiles> found = TableSearch(origin, table, cancel).Look(where, zone))
      return std::move(*found);
  }
  throw Error(ErrorKind::kBusy, "it changed each time that it was listed").WithHint("try again when its writers pause");
}

}  // namespace penstock
