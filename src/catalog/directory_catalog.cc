#include "catalog/directory_catalog.h"

#include <nlohmann/json.hpp>
#include <ranges>
#include <thread>

#include "catalog/filed_catalog.h"
#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "catalog/thrift/json.h"
#include "core/formatted.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "lake/table_family.h"
#include "lake/table_listing.h"
#include "lake/table_state.h"

namespace penstock {
namespace {

constexpr const char* kDefinitions = "_catalog";
constexpr std::string_view kDatabaseSuffix = ".db";
constexpr std::string_view kTableSuffix = ".table.json";
constexpr int kCatalogVersion = 1;

class DirectoryCatalog final : public FiledCatalog {
 public:
  DirectoryCatalog(const std::string& address, Stores& stores, const CancelToken& cancel)
      : location_(LocationOfAddress(address, stores)),
        store_(stores.Open(address).store),
        root_(store_->Resolve(stores.Open(address).path)),
        cancel_(&cancel) {}

  std::vector<std::string> DatabaseNames() override {
    std::vector<std::string> names = NamesIn(root_, kDatabaseSuffix, EntryKind::kDirectory);
    if (!std::ranges::contains(names, kDefaultDatabase)) names.emplace_back(kDefaultDatabase);
    return names;
  }

  std::optional<CatalogDatabase> FindDatabase(const std::string& name) override {
    if (!store_->Stat(Inside(root_, name))) return std::nullopt;
    return CatalogDatabase{name, LocationForDatabase(name)};
  }

  std::string LocationForDatabase(const std::string& name) override { return Inside(location_, name); }

  void CreateDatabase(const CatalogDatabase& database) override {
    for (const std::string& directory : {root_, Inside(root_, database.name)})
      MakeDurableDirectories(*store_, JoinPath(directory, kDefinitions));
  }

  std::vector<std::string> TableNames(const std::string& database) override {
    std::vector<std::string> names = NamesIn(DefinitionsOf(database), kTableSuffix, EntryKind::kFile);
    for (const auto& [name, entry] : BareTables(database)) {
      if (!std::ranges::contains(names, name) && FindBare(database, name, entry)) names.push_back(name);
    }
    return names;
  }

  std::optional<CatalogTable> FindTable(const std::string& database, const std::string& name) override {
    if (IsPlainHiveName(name) && store_->Stat(FileOf(database, name))) return Load(database, name).table;
    const std::map<std::string, std::string> bare = BareTables(database);
    return bare.contains(name) ? FindBare(database, name, bare.at(name)) : std::nullopt;
  }

  CatalogKind kind() const override { return CatalogKind::kDirectory; }

 private:
  static std::string Inside(const std::string& root, const std::string& database) {
    return database == kDefaultDatabase ? root : JoinPath(root, database).append(kDatabaseSuffix);
  }
  std::string DefinitionsOf(const std::string& database) const {
    return JoinPath(Inside(root_, database), kDefinitions);
  }
  std::string FileOf(const std::string& database, const std::string& table) const {
    return JoinPath(DefinitionsOf(database), table).append(kTableSuffix);
  }

  std::vector<std::string> NamesIn(const std::string& directory, std::string_view suffix, EntryKind kind) const {
    std::vector<std::string> names;
    if (!store_->Stat(directory)) return names;
    for (const Entry& entry : store_->List(directory)) {
      if (entry.kind == kind && entry.name.ends_with(suffix))
        names.push_back(entry.name.substr(0, entry.name.size() - suffix.size()));
    }
    return names;
  }

  // The entries of the database's directory, by the names that they would have as tables.
  std::map<std::string, std::string> BareTables(const std::string& database) const {
    std::map<std::string, std::string> entries;
    const std::string directory = Inside(root_, database);
    if (!store_->Stat(directory)) return entries;
    for (const Listing& listing : ListTablesIn(*store_, directory)) {
      if (!listing.table || listing.name.ends_with(kDatabaseSuffix)) continue;
      const auto [twin, added] = entries.emplace(HiveName(listing.table->display()), listing.name);
      if (added) continue;
      throw Error(ErrorKind::kSource, Formatted("{} and {} in {} have one name as tables", Excerpt(twin->second),
                                                Excerpt(listing.name), directory))
          .WithHint("rename one of them");
    }
    return entries;
  }

  // An empty directory is none, and nor is what a killed run left before it could define its table.
  std::optional<CatalogTable> FindBare(const std::string& database, const std::string& name,
                                       const std::string& entry) const {
    const std::string path = JoinPath(Inside(root_, database), entry);
    if (store_->Stat(path).value_or(Entry()).kind == EntryKind::kDirectory) {
      const bool empty = std::ranges::all_of(store_->List(path), IsHiddenName, &Entry::name);
      if (empty || !TableState::Read(*store_, path).value_or(TableState()).unregistered.empty()) return std::nullopt;
    }
    return CatalogTable{.database = database,
                        .name = name,
                        .storage = {.location = JoinPath(Inside(location_, database), entry)},
                        .bare = true};
  }

  // Locations inside the catalog are kept as ./PATH, so that it can be copied or moved.
  CatalogStorage Stored(CatalogStorage storage) const {
    if (storage.location.starts_with(location_ + '/')) storage.location.replace(0, location_.size(), ".");
    return storage;
  }
  void Anchor(CatalogStorage& storage) const {
    if (storage.location.starts_with("./")) storage.location.replace(0, 1, location_);
  }

  Definition Load(const std::string& database, const std::string& name) override {
    const std::string path = FileOf(database, name);
    const std::string text = ReadFile(*store_, path);
    try {
      const nlohmann::json record = nlohmann::json::parse(text);
      if (record.at("format_version").get<int>() > kCatalogVersion)
        throw Error(ErrorKind::kSource, "a later version of penstock wrote it");
      Definition definition{CatalogTable::FromThrift(ThriftFromJson(record.at("table")))};
      definition.table.database = database;
      definition.table.name = name;
      Anchor(definition.table.storage);
      for (const nlohmann::json& item : record.at("partitions")) {
        CatalogPartition partition = CatalogPartition::FromThrift(ThriftFromJson(item));
        Anchor(partition.storage);
        const std::string key = partition.NameIn(definition.table);
        definition.partitions.emplace(key, std::move(partition));
      }
      return definition;
    } catch (const std::exception& error) {
      throw Error(ErrorKind::kSource, Formatted("cannot read the definition {}: {}", path, error.what()))
          .WithHint("restore it, or remove it: the table's files stand alone");
    }
  }

  void Save(Definition definition, MoveRule rule) override {
    CatalogTable& table = definition.table;
    if (rule == MoveRule::kKeepExisting) CreateDatabase({table.database});
    table.storage = Stored(table.storage);
    const std::unique_ptr<PendingFile> file = store_->Begin(FileOf(table.database, table.name), {}, std::nullopt);
    file->Append(Formatted("{{\"format_version\":{},\n\"table\":{},\n\"partitions\":[", kCatalogVersion,
                           ThriftToJson(table.ToThrift()).dump()));
    for (const char* separator = "\n"; CatalogPartition& partition : definition.partitions | std::views::values) {
      partition.storage = Stored(partition.storage);
      file->Append(std::exchange(separator, ",\n") + ThriftToJson(partition.ToThrift(table)).dump());
    }
    file->Append("]}\n");
    if (!file->Commit(rule)) throw Error(ErrorKind::kDestination, table.display() + " exists already");
  }

  std::unique_ptr<StoreLock> Hold(const CatalogTable& table) override {
    constexpr double kLongestWaitSeconds = 120;
    const std::string path = JoinPath(DefinitionsOf(table.database), table.name + ".lock");
    std::unique_ptr<StoreLock> lock;
    for (const Stopwatch waiting; !(lock = store_->TryLock(path));) {
      cancel_->ThrowIfCancelled();
      if (waiting.seconds() > kLongestWaitSeconds) throw Error(ErrorKind::kBusy, "another process holds " + path);
      std::this_thread::sleep_for(CancelToken::kCheckInterval);
    }
    return lock;
  }

  std::string location_;
  std::shared_ptr<Store> store_;
  std::string root_;
  const CancelToken* cancel_;
};

// Whether the directory has that in its definitions.
bool Defines(const std::string& directory, const std::string& inner, Stores& stores) {
  const auto [store, path] = stores.Open(directory);
  const std::string root = store->Resolve(path);
  if (store->capabilities().objects) return CanSee(*store, JoinPath(root, kDefinitions) + inner);
  const bool is_directory = store->Stat(root).value_or(Entry()).kind == EntryKind::kDirectory;
  return is_directory && store->Stat(JoinPath(root, kDefinitions) + inner);
}

bool IsDefinedTable(const std::string& location, Stores& stores) {
  const std::string name = BaseName(location);
  if (!IsPlainHiveName(name) || ParentPath(location) == "file:") return false;
  return Defines(ParentPath(location), Formatted("/{}{}", name, kTableSuffix), stores);
}

}  // namespace

bool IsInDirectoryCatalog(const std::string& address, Stores& stores) {
  try {
    const std::string location = LocationOfAddress(address, stores);
    return Defines(location, "", stores) || IsDefinedTable(location, stores);
  } catch (const Error& error) {
    // Whoever takes it for files has more to say of what is wrong.
    if (error.kind() != ErrorKind::kIo) throw;
    return false;
  }
}

CatalogPlace OpenDirectoryCatalog(const std::string& address, Stores& stores, const CancelToken& cancel) {
  CatalogPlace place;
  std::string root = LocationOfAddress(address, stores);
  if (ParentPath(root).ends_with(kDatabaseSuffix) || IsDefinedTable(root, stores)) {
    place.table = HiveName(BaseName(root));
    root = ParentPath(root);
  }
  if (root.ends_with(kDatabaseSuffix)) {
    const std::string name = BaseName(root);
    place.database = HiveName(name.substr(0, name.size() - kDatabaseSuffix.size()));
    root = ParentPath(root);
  }
  place.catalog = std::make_shared<DirectoryCatalog>(root, stores, cancel);
  return place;
}

}  // namespace penstock
