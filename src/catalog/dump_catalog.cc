#include "catalog/dump_catalog.h"

#include <algorithm>
#include <ranges>

#include "catalog/dump_metadata.h"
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
    return {std::from_range, dumps_ | std::views::keys};
  }

  std::optional<CatalogTable> FindTable(const std::string& database, const std::string& name) override {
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
      const std::string& directory = level[item];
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
        if (entry.kind == EntryKind::kDirectory && !IsHiddenName(entry.name))
          next.push_back(JoinPath(directory, entry.name));
      }
    });
    return next;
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
    if (statistics_) return joined;
    const auto forget = [](CatalogStorage& storage) {
      if (storage.dumped) storage.dumped = Dumped{storage.dumped->origin, storage.dumped->files};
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
