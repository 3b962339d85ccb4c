#include "migrate/migration.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "duck/sql_text.h"
#include "migrate/source_table.h"
#include "migrate/table_move.h"
#include "migrate/view_move.h"

namespace penstock {
namespace {

class MigrationRun {
 public:
  MigrationRun(Migration migration, CopyProgress& progress, const CancelToken& cancel)
      : migration_(std::move(migration)), progress_(progress), cancel_(cancel) {}

  std::vector<MigratedTable> Run() {
    ChooseNames();
    FindSources();
    CheckCondition();
    PrepareDatabase();
    MoveTables();
    MoveViews();
    return std::move(results_);
  }

 private:
  Catalog& source() const { return *migration_.from.place.catalog; }
  Catalog& target() const { return *migration_.to.catalog; }

  template <class Work>
  void Attempt(size_t item, Work work) {
    cancel_.ThrowIfCancelled();
    try {
      work();
    } catch (const Error& error) {
      cancel_.ThrowIfCancelled();
      results_[item].errors.push_back(error);
    } catch (const std::exception& error) {
      results_[item].errors.emplace_back(ErrorKind::kIo, error.what());
    }
  }

  void ChooseNames() {
    CatalogPlace& from = migration_.from.place;
    CatalogPlace& to = migration_.to;
    if (from.database.empty() && source().kind() == CatalogKind::kMetastore)
      throw Error(ErrorKind::kUsage, "FROM names no database")
          .WithHint("end it with /DATABASE; `penstock ls` lists them");
    from.database = from.database_or_default();
    if (to.database.empty())
      to.database = target().kind() == CatalogKind::kDirectory ? kDefaultDatabase : from.database;
    CheckHiveName(to.database, "database", "name one such as");

    TableChoice choice = migration_.tables;
    if (!from.table.empty() && (!choice.names.empty() || !choice.excluded.empty()))
      throw Error(ErrorKind::kUsage, "FROM names a table, so none can be chosen from it")
          .WithHint("name only its database");
    if (!from.table.empty()) choice.names = {from.table};
    choice.all = choice.names.empty();
    const std::vector<Listing> listings = NameTables(from);
    // An empty database moves too.
    if (!listings.empty() || !choice.all) {
      for (const TableName& name : ChooseTables(listings, choice)) results_.push_back({name.name, name.name});
    }
    Rename(listings | std::views::transform(&Listing::name) | std::ranges::to<std::vector>());
  }

  // A table that is not chosen may still have been renamed, which the views that use it must know.
  void Rename(const std::vector<std::string>& known) {
    std::map<std::string, std::string> renames;
    for (const auto& [from, to] : migration_.renames) renames[known[RequireName(from, known, "table")]] = HiveName(to);
    if (!migration_.to.table.empty()) {
      if (results_.size() != 1 || !renames.empty())
        throw Error(ErrorKind::kUsage, "TO names a table, which suits only one table and no --rename")
            .WithHint("name only its database");
      renames[results_.front().source] = migration_.to.table;
    }
    for (const std::string& name : renames | std::views::values) CheckHiveName(name, "table", "name one such as");
    std::set<std::string> taken;
    for (MigratedTable& result : results_) {
      if (renames.contains(result.source)) result.target = renames.at(result.source);
      if (!taken.insert(result.target).second)
        throw Error(ErrorKind::kUsage, "two tables would be named " + result.target).WithHint("--rename one of them");
    }
    migration_.renames = std::move(renames);
  }

  void FindSources() {
    tables_.resize(results_.size());
    readable_.resize(results_.size());
    for (size_t item = 0; item < results_.size(); ++item) {
      Attempt(item, [&] {
        tables_[item].emplace(migration_.from, results_[item].source, cancel_);
        readable_[item] = true;
        results_[item].view = tables_[item]->table().is_view();
      });
    }
  }

  // Tables without the column move whole, so a slip in its name would move everything.
  void CheckCondition() const {
    if (migration_.where.empty() || std::ranges::none_of(tables_, &std::optional<SourceTable>::has_value)) return;
    std::set<std::string> keys;
    for (const std::optional<SourceTable>& table : tables_) {
      if (table) keys.insert_range(table->table().partition_keys | std::views::transform(&CatalogColumn::name));
    }
    for (const std::string& condition : SplitConjuncts(migration_.where)) {
      if (std::ranges::any_of(keys, [&](const std::string& key) { return Mentions(condition, key); })) continue;
      throw Error(ErrorKind::kUsage,
                  Formatted("--where chooses partitions, and {} names no partition key of these tables",
                            Excerpt(Trim(condition))))
          .WithHint(keys.empty() ? "they have none; `penstock copy --where` chooses rows"
                                 : "their keys are " + Join({std::from_range, keys}, ", "));
    }
  }

  void PrepareDatabase() const {
    const std::string& name = migration_.to.database;
    if (migration_.dry_run() || target().FindDatabase(name)) return;
    CatalogDatabase database =
        source().FindDatabase(migration_.from.place.database).value_or(CatalogDatabase()).Portable();
    database.name = name;
    database.location = migration_.location.empty() ? target().LocationForDatabase(name) : migration_.location;
    if (target().kind() == CatalogKind::kMetastore) RequireSharedDisk(database.location, 2, *migration_.from.stores);
    target().CreateDatabase(database);
  }

  void MoveTables() {
    // One table's calls to the catalogs then pass while another's files move. A limit on bandwidth, and the memory and
    // the cores that converting takes, are not shared out.
    constexpr size_t kTablesAtOnce = 4;
    Migration shared = migration_;
    shared.is_in_source = std::bind_front(&MigrationRun::IsInSource, this);
    CopyOptions& copy = shared.copy;
    const auto converts = [&](const auto& table) { return !shared.format.empty() || (table && table->table().bare); };
    const bool alone = copy.bytes_per_second > 0 || copy.workers > 0 || std::ranges::any_of(tables_, converts);
    const size_t at_once = alone ? 1 : std::clamp<size_t>(tables_.size(), 1, kTablesAtOnce);
    copy.buffer_bytes /= at_once;
    ForEachInParallel(tables_.size(), at_once, [&](size_t item, size_t) {
      if (!tables_[item] || results_[item].view) return;
      Attempt(item, [&] { MoveTable(shared, *tables_[item], results_[item], progress_, cancel_); });
      tables_[item].reset();
    });
  }

  // Only --overwrite asks, so the partitions are read only then.
  bool IsInSource(const std::string& path) {
    std::call_once(found_locations_, [&] {
      const auto add = [&](const CatalogStorage& storage) {
        source_locations_.insert(OpenLocation(storage.location, *migration_.from.stores).path);
      };
      for (size_t item = 0; item < results_.size(); ++item) {
        const std::optional<CatalogTable> table =
            readable_[item] ? source().FindTable(migration_.from.place.database, results_[item].source) : std::nullopt;
        if (!table || table->is_view() || table->storage.location.empty()) continue;
        add(table->storage);
        if (table->partition_keys.empty()) continue;
        source().ReadPartitions(*table, source().PartitionNames(*table),
                                [&](const CatalogPartition& each) { add(each.storage); });
      }
    });
    for (std::string above = path; above != ParentPath(above); above = ParentPath(above)) {
      if (source_locations_.contains(above)) return true;
    }
    return false;
  }

  void MoveViews() {
    std::vector<bool> visited(results_.size());
    for (size_t item = 0; item < results_.size(); ++item) MoveViewAfterItsTables(item, visited);
  }

  void MoveViewAfterItsTables(size_t item, std::vector<bool>& visited) {
    MigratedTable& result = results_[item];
    if (!result.view || visited[item]) return;
    visited[item] = true;
    Attempt(item, [&] {
      const ViewMove view(migration_, tables_[item]->table(), result);
      for (const TableName& used : view.uses()) {
        const auto other = std::ranges::find(results_, used.name, &MigratedTable::source);
        if (used.schema != migration_.from.place.database || other == results_.end()) {
          view.WarnIfMissing(used);
          continue;
        }
        MoveViewAfterItsTables(other - results_.begin(), visited);
        if (!other->errors.empty()) throw Error(ErrorKind::kSource, Formatted("it uses {}, which failed", used.name));
      }
      view.Run();
    });
  }

  Migration migration_;
  CopyProgress& progress_;
  const CancelToken& cancel_;
  std::vector<MigratedTable> results_;
  std::vector<std::optional<SourceTable>> tables_;  // For each result.
  std::vector<bool> readable_;
  std::once_flag found_locations_;
  std::set<std::string> source_locations_;
};

}  // namespace

std::vector<MigratedTable> RunMigration(const Migration& migration, CopyProgress& progress, const CancelToken& cancel) {
  return MigrationRun(migration, progress, cancel).Run();
}

}  // namespace penstock
