#include "catalog/commit_plan.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "catalog/location.h"
#include "catalog/serde.h"
#include "catalog/table_files.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "lake/partition_name.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

constexpr size_t kListingsAtOnce = 16;

bool LaidOutAsTable(const CatalogStorage& storage, const CatalogTable& table) try {
  return storage.buckets <= 0 && SameColumns(storage.columns, table.storage.columns) &&
         FormatOf(storage, table) == FormatOf(table.storage, table);
} catch (const Error&) {
  return false;
}

class CommitPlanner {
 public:
  CommitPlanner(Catalog& catalog, const PendingCommit& commit)
      : catalog_(&catalog),
        commit_(&commit),
        table_(commit.table),
        whole_(commit.mode == WriteMode::kCreate || commit.mode == WriteMode::kReplace),
        appends_(commit.mode == WriteMode::kAppend),
        removed_(std::from_range, commit.change->removed),
        plan_{.table = table_->display(), .creates = commit.mode == WriteMode::kCreate} {}

  Registration Plan(std::vector<std::string>& warnings) {
    const bool partitioned = !table_->partition_keys.empty();
    for (const Receipt::File& file : *commit_->files) {
      Part& part = parts_[file.partition];
      part.added = {part.added.files + 1, part.added.bytes + file.bytes, part.added.rows.value_or(0) + file.rows};
    }
    if (!partitioned) parts_[""].parameters = table_->parameters;
    if (commit_->is_new) {
      plan_.created = *table_;
      if (partitioned && !whole_) AdoptPartitions();
    } else if (partitioned) {
      MeetPartitions();
      RequireOwnFiles();
    }
    for (const auto& [directory, part] : parts_) plan_.parts.push_back({directory, !appends_});
    ForEachInParallel(plan_.parts.size(), kListingsAtOnce, [&](size_t i, size_t) { Count(plan_.parts[i]); });
    if (left_behind_ > 0) {
      warnings.push_back(Formatted("{} lay elsewhere; those files were left there, but are no longer the table's",
                                   FormatCount(left_behind_, "replaced partition")));
    }
    WithdrawClaims();
    return std::move(plan_);
  }

 private:
  struct Part {
    Statistics added{.rows = 0};
    std::optional<Parameters> parameters{};  // If the catalog has it in this directory.
  };

  // A new table takes all that its directory holds.
  void AdoptPartitions() {
    if (!commit_->store->Stat(commit_->directory)) return;
    for (const TableListing::File& file : ListTable(*commit_->store, commit_->directory, *commit_->format).files) {
      if (file.path.contains('/') && !removed_.contains(file.path)) parts_[ParentPath(file.path)];
    }
  }

  // Looks at the catalog's partitions that the commit bears on.
  void MeetPartitions() {
    std::map<std::string, std::string> directories;  // By the name of their partition.
    std::set<std::string> written;
    const Schema& schema = commit_->change->state.schema;
    for (const std::string& directory : parts_ | std::views::keys) {
      const std::string name = PartitionAt(*table_, directory).NameIn(*table_);
      directories[name] = directory;
      written.insert(CanonicalPartition(name, schema));
    }
    std::vector<std::string> names = catalog_->PartitionNames(*table_);
    // month=01 gives way to month=1.
    std::erase_if(names, [&](const std::string& name) {
      return !whole_ && (appends_ ? !directories.contains(name) : !written.contains(CanonicalPartition(name, schema)));
    });
    catalog_->ReadPartitions(*table_, names, [&](const CatalogPartition& partition) {
      const std::string name = partition.NameIn(*table_);
      if (ClaimsAccuracy(partition.parameters)) claiming_.push_back(partition);
      const auto directory = directories.find(name);
      if (directory == directories.end()) plan_.dropped.push_back(name);
      Meet(partition, name, directory == directories.end() ? "" : directory->second);
    });
  }

  // `directory` is where its new files go, if it gets any.
  void Meet(const CatalogPartition& partition, const std::string& name, const std::string& directory) {
    const std::string& location = partition.storage.location;
    const bool in_place = !directory.empty() && SameLocation(location, JoinPath(table_->storage.location, directory));
    if (in_place) parts_[directory].parameters = partition.parameters;
    const std::string inner = InnerPath(location);
    owned_.insert(inner);
    if (appends_ && !(in_place && LaidOutAsTable(partition.storage, *table_))) {
      throw Error(
          ErrorKind::kDestination,
          Formatted("partition {} of {} {}, so no rows can be added to it; nothing was changed", name,
                    table_->display(), in_place ? "has a format or columns of its own" : "lies apart, at " + location))
          .WithHint("write it anew with --mode replace-partitions");
    }
    if (!inner.empty()) return;
    ++left_behind_;
    if (commit_->mode != WriteMode::kCreate) return;
    throw Error(ErrorKind::kDestination, Formatted("{} already has a partition at {}", table_->display(), location))
        .WithHint("add to it with --mode append, or overwrite it with --mode replace or replace-partitions");
  }

  // Relative to the table; empty if it lies outside.
  std::string InnerPath(const std::string& location) const {
    std::string inner;
    for (std::string above = location; !above.empty() && above != ParentPath(above); above = ParentPath(above)) {
      if (SameLocation(above, table_->storage.location)) return inner;
      inner = inner.empty() ? BaseName(above) : JoinPath(BaseName(above), inner);
    }
    return "";
  }

  // A dropped partition of an external table keeps its files.
  void RequireOwnFiles() const {
    for (const std::string& path : removed_) {
      const bool placeholder = !path.contains('/') && path.contains(kOwnFileMark);
      const bool owned = path.contains('/') && owned_.contains(ParentPath(path));
      if (!placeholder && !owned && !IsHiddenName(BaseName(path))) RefuseStray(path);
    }
  }

  [[noreturn]] void RefuseStray(const std::string& path) const {
    throw Error(ErrorKind::kDestination, Formatted("{} holds {}, which is in no partition of {}; nothing was changed",
                                                   commit_->directory, Excerpt(path), table_->display()))
        .WithHint("move it away, or add its partition to the table");
  }

  void Count(Registration::Part& planned) const {
    const Part& part = parts_.at(planned.directory);
    Statistics kept;
    Statistics all;
    if (!whole_) {
      for (const DataFile& file : ListDataFiles(*commit_->store, JoinPath(commit_->directory, planned.directory))) {
        const std::string path = JoinPath(planned.directory, BaseName(file.path));
        all = {all.files + 1, all.bytes + file.bytes};
        if (removed_.contains(path)) continue;
        if (!part.parameters && !commit_->is_new) RefuseStray(path);
        kept = {kept.files + 1, kept.bytes + file.bytes};
      }
    }
    const std::optional<int64_t> rows = kept.files == 0 ? 0 : TrustedRows(part.parameters.value_or(Parameters()), all);
    // With no rows there may be a file that only has the columns, whose size is not known here.
    if (planned.directory.empty() && part.added.files == 0 && !commit_->change->added.empty()) return;
    planned.statistics = {kept.files + part.added.files, kept.bytes + part.added.bytes,
                          rows.transform([&](int64_t had) { return had + part.added.rows.value_or(0); })};
  }

  void WithdrawClaims() {
    for (CatalogPartition& partition : claiming_) SetStatistics(partition.parameters, std::nullopt);
    catalog_->AlterPartitions(*table_, claiming_);
    if (!ClaimsAccuracy(table_->parameters)) return;
    CatalogTable table = *table_;
    SetStatistics(table.parameters, std::nullopt);
    catalog_->AlterTable(table);
  }

  Catalog* catalog_;
  const PendingCommit* commit_;
  const CatalogTable* table_;
  bool whole_;
  bool appends_;
  std::set<std::string> removed_;
  std::map<std::string, Part> parts_;  // By directory.
  std::set<std::string> owned_;        // The directories of the partitions that were met.
  std::vector<CatalogPartition> claiming_;
  int64_t left_behind_ = 0;
  Registration plan_;
};

}  // namespace

Registration PrepareCommit(Catalog& catalog, const PendingCommit& commit, std::vector<std::string>& warnings) {
  return CommitPlanner(catalog, commit).Plan(warnings);
}

}  // namespace penstock
