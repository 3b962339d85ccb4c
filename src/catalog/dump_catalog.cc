#include "catalog/dump_catalog.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "catalog/dump_metadata.h"
#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "catalog/statistics.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "lake/partition_name.h"
#include "lake/table_listing.h"
#include "lake/table_state.h"

namespace penstock {
namespace {

class DumpCatalog : public FiledCatalog {
 public:
  DumpCatalog(const std::string& address, Stores& stores)
      : location_(LocationOfAddress(address, stores)), top_(OpenLocation(location_, stores)) {}

  std::string LocationForDatabase(const std::string& /*name*/) final { return location_; }
  void CreateDatabase(const CatalogDatabase& /*database*/) final {}
  CatalogKind kind() const final { return CatalogKind::kDump; }

 protected:
  Store& store() const { return *top_.store; }
  std::string PathOf(const std::string& inner) const { return JoinPath(top_.path, inner); }
  std::string MetadataOf(const std::string& dump) const { return JoinPath(PathOf(dump), kDumpMetadata); }

  // `dump` is a path from the top.
  Definition Read(const std::string& dump) const {
    const std::string text = ReadFile(store(), MetadataOf(dump));
    try {
      return ParseDumpMetadata(text, JoinPath(location_, dump));
    } catch (Error& error) {
      error.AddContext(MetadataOf(dump) + " cannot be read as the metadata of a dump");
      throw;
    }
  }

 private:
  std::unique_ptr<StoreLock> Hold(const CatalogTable& /*table*/) final { return nullptr; }

  std::string location_;
  Location top_;
};

class DumpTree final : public DumpCatalog {
 public:
  DumpTree(const std::string& address, bool statistics, Stores& stores, const CancelToken& cancel)
      : DumpCatalog(address, stores), statistics_(statistics) {
    if (RequireEntry(store(), PathOf("")).kind != EntryKind::kDirectory)
      throw Error(ErrorKind::kSource, PathOf("") + " is a file").WithHint("name the dump's directory");
    for (std::vector<std::string> level = {""}; !level.empty();) level = Search(level, cancel);
    if (dumps_.empty() && !damaged_.empty()) throw Error(damaged_.begin()->second);
    if (dumps_.empty()) {
      throw Error(ErrorKind::kSource,
                  Formatted("there is no dump in {}: no directory there has a {}", PathOf(""), kDumpMetadata));
    }
  }

  const std::string& database() const { return database_; }

  std::vector<std::string> DatabaseNames() override { return {database_}; }

  std::optional<CatalogDatabase> FindDatabase(const std::string& name) override {
    return name == database_ ? std::optional(CatalogDatabase{name, LocationForDatabase(name)}) : std::nullopt;
  }

  std::vector<std::string> TableNames(const std::string& /*database*/) override {
    std::set<std::string> names(std::from_range, dumps_ | std::views::keys);
    names.insert_range(damaged_ | std::views::keys);
    return {std::from_range, names};
  }

  std::optional<CatalogTable> FindTable(const std::string& database, const std::string& name) override {
    if (damaged_.contains(name)) throw Error(damaged_.at(name));
    return dumps_.contains(name) ? std::optional(Load(database, name).table) : std::nullopt;
  }

 private:
  struct Found {
    std::string directory;
    Definition definition;
  };

  // Returns the directories to look into next.
  std::vector<std::string> Search(const std::vector<std::string>& level, const CancelToken& cancel) {
    std::mutex mutex;
    std::vector<std::string> next;
    ForEachInParallel(level.size(), store().capabilities().calls_at_once, [&](size_t item, size_t) {
      cancel.ThrowIfCancelled();
      try {
        SearchIn(level[item], mutex, next);
      } catch (const Error& error) {
        // It is blamed on the table that the directory is named after.
        std::string above = level[item];
        while (BaseName(above) == kDumpData || PartitionName::Parse(BaseName(above))) above = ParentPath(above);
        if (above.empty() || error.kind() != ErrorKind::kSource) throw;
        const std::scoped_lock lock(mutex);
        damaged_.emplace(HiveName(BaseName(above)), error);
      }
    });
    return next;
  }

  void SearchIn(const std::string& directory, std::mutex& mutex, std::vector<std::string>& next) {
    const std::vector<Entry> entries = store().List(PathOf(directory));
    const auto metadata = std::ranges::find(entries, kDumpMetadata, &Entry::name);
    if (metadata != entries.end() && metadata->kind == EntryKind::kFile) {
      Found found{directory, Read(directory)};
      const std::scoped_lock lock(mutex);
      const CatalogTable& table = found.definition.table;
      database_ = dumps_.empty() || database_ == table.database ? table.database : kDefaultDatabase;
      dumps_[table.name].push_back(std::move(found));
      return;
    }
    RefuseOrphans(directory, entries);
    const std::scoped_lock lock(mutex);
    for (const Entry& entry : entries) {
      // A table's name may start with _, as that of a job's unfinished output does.
      const bool passed =
          entry.name.starts_with('.') || entry.name == "_temporary" || entry.name.starts_with("_distcp");
      if (entry.kind == EntryKind::kDirectory && !passed) next.push_back(JoinPath(directory, entry.name));
    }
  }

  // To pass over them would lose a table or a day without a word.
  void RefuseOrphans(const std::string& directory, const std::vector<Entry>& entries) const {
    const std::string name = BaseName(directory);
    const bool for_data = name == kDumpData || PartitionName::Parse(name);
    for (const Entry& entry : entries) {
      const bool data = for_data && entry.kind == EntryKind::kFile && !IsHiddenName(entry.name);
      const bool link = entry.kind == EntryKind::kOther && !IsHiddenName(entry.name);
      if (!data && !link && entry.name != kMetaDirectory && entry.name != kDumpMetadata) continue;
      const std::string path = PathOf(JoinPath(directory, entry.name));
      if (entry.kind == EntryKind::kOther)
        throw Error(ErrorKind::kSource, path + " is a link, and none in a dump is followed");
      throw Error(ErrorKind::kSource, Formatted("{} belongs to no dump: there is no {} above it", path, kDumpMetadata))
          .WithHint("finish or copy that dump again, or move it away");
    }
  }

  Definition Load(const std::string& /*database*/, const std::string& name) override {
    const std::vector<Found>& all = dumps_.at(name);
    const auto age = [](const Found& each) {
      return std::pair(FigureOf(each.definition.table.parameters, "transient_lastDdlTime"), each.directory);
    };
    const Found& newest = *std::ranges::max_element(all, {}, age);
    Definition joined = newest.definition;
    for (const Found& other : all) {
      if (&other != &newest) Join(other, newest, joined);
    }
    joined.table.database = database_;
    if (all.size() > 1) joined.table.storage.dumped.value().whole = false;
    if (statistics_) return joined;
    const auto forget = [](CatalogStorage& storage) {
      if (storage.dumped) storage.dumped->least_files = storage.dumped->least_bytes = 0;
    };
    forget(joined.table.storage);
    for (CatalogPartition& partition : joined.partitions | std::views::values) forget(partition.storage);
    return joined;
  }

  void Join(const Found& other, const Found& newest, Definition& joined) const {
    const CatalogTable& table = other.definition.table;
    const auto refuse = [&](const std::string& what) {
      throw Error(ErrorKind::kSource, Formatted("{} is in {} and in another dump", what, PathOf(other.directory)))
          .WithHint("name a directory that has only one of them");
    };
    if (table.partition_keys.empty() || table.database != newest.definition.table.database ||
        !SameColumns(table.partition_keys, joined.table.partition_keys)) {
      refuse("a table named " + table.name);
    }
    for (const auto& [name, partition] : other.definition.partitions) {
      if (!joined.partitions.emplace(name, partition).second) refuse(Formatted("partition {} of {}", name, table.name));
    }
  }

  void Save(Definition /*definition*/, MoveRule /*rule*/) override {
    throw Error(ErrorKind::kUsage, PathOf("") + " can only be read");
  }

  bool statistics_;
  std::string database_;
  std::map<std::string, std::vector<Found>> dumps_;  // By table.
  std::map<std::string, Error> damaged_;
};

class DumpParent final : public DumpCatalog {
 public:
  DumpParent(const std::string& address, Stores& stores) : DumpCatalog(address, stores) {
    if (!store().Stat(MetadataOf(""))) return;
    throw Error(ErrorKind::kDestination, PathOf("") + " is the dump of one table")
        .WithHint("name the directory that is to hold a dump for each table");
  }

  std::vector<std::string> DatabaseNames() override { return {}; }

  std::optional<CatalogDatabase> FindDatabase(const std::string& name) override {
    return CatalogDatabase{name, LocationForDatabase(name)};
  }

  std::vector<std::string> TableNames(const std::string& /*database*/) override {
    std::vector<std::string> names;
    if (!store().Stat(PathOf(""))) return names;
    for (const Entry& entry : store().List(PathOf(""))) {
      if (entry.kind == EntryKind::kDirectory && store().Stat(MetadataOf(entry.name))) names.push_back(entry.name);
    }
    return names;
  }

  std::optional<CatalogTable> FindTable(const std::string& database, const std::string& name) override {
    return store().Stat(MetadataOf(name)) ? std::optional(Load(database, name).table) : std::nullopt;
  }

 private:
  Definition Load(const std::string& database, const std::string& name) override {
    Definition definition = Read(name);
    definition.table.database = database;
    definition.table.name = name;
    return definition;
  }

  void Save(Definition definition, MoveRule rule) override {
    const std::string name = definition.table.name;
    MakeDurableDirectories(store(), PathOf(name));
    const std::unique_ptr<PendingFile> file = store().Begin(MetadataOf(name), {}, std::nullopt);
    WriteDumpMetadata(std::move(definition), *file);
    if (!file->Commit(rule)) throw Error(ErrorKind::kDestination, MetadataOf(name) + " exists already");
    // Hadoop would hold the new file against the checksum that it left for the old.
    store().Remove(JoinPath(PathOf(name), Formatted(".{}.crc", kDumpMetadata)));
  }
};

}  // namespace

CatalogPlace OpenDumps(const std::string& address, bool statistics, Stores& stores, const CancelToken& cancel) {
  const auto tree = std::make_shared<DumpTree>(address, statistics, stores, cancel);
  const std::vector<std::string> tables = tree->TableNames(tree->database());
  return {.catalog = tree, .database = tree->database(), .only_table = tables.size() == 1 ? tables.front() : ""};
}

CatalogPlace OpenDumpsToWrite(const std::string& address, Stores& stores) {
  return {std::make_shared<DumpParent>(address, stores)};
}

}  // namespace penstock
