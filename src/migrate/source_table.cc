#include "migrate/source_table.h"

#include <algorithm>
#include <ranges>

#include "catalog/dump_check.h"
#include "catalog/hive_types.h"
#include "catalog/location.h"
#include "catalog/registration.h"
#include "catalog/table_reading.h"
#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"
#include "duck/sql_text.h"
#include "lake/journal.h"
#include "lake/partition_pruning.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

constexpr const char* kAvroUrl = "avro.schema.url";
constexpr const char* kAvroLiteral = "avro.schema.literal";

CatalogTable RequireNamed(const CatalogPlace& place, const std::string& name) {
  if (std::optional<CatalogTable> table = place.catalog->FindTable(place.database, name)) return std::move(*table);
  throw Error(ErrorKind::kSource, "it has been dropped");
}

}  // namespace

SourceTable::SourceTable(const CatalogOrigin& origin, const std::string& name, const CancelToken& cancel)
    : origin_(&origin), cancel_(&cancel), table_(RequireNamed(origin.place, name)) {
  if (table_.bare) FindBareFiles();
}

Location SourceTable::Top() const { return OpenLocation(table_.storage.location, *origin_->stores); }

void SourceTable::FindBareFiles() {
  const Location top = Top();
  found_ = FindFilesAt({top.store, origin_->choose_format, top.path});
  table_.partition_keys.clear();
  for (const std::string& key : found_.PartitionKeys()) table_.partition_keys.push_back({key, "string"});
  unregistered_.clear();
  for (const FoundFile& file : found_.files) {
    const std::string inner = file.path == top.path ? "" : ParentPath(file.path.substr(top.path.size() + 1));
    const bool placeholder = found_.state && BaseName(file.path) == found_.state->placeholder;
    if (file.partition.size() != table_.partition_keys.size() && !placeholder)
      throw Error(ErrorKind::kSource, file.path + " is not partitioned as the table's other files are");
    if (!unregistered_.contains(inner)) unregistered_.emplace(inner, PartitionAt(table_, inner));
  }
}

void SourceTable::PrepareToMove(std::vector<std::string>& warnings) {
  if (table_.bare) return;
  RequirePlainTable(table_, TableUse::kMove);
  if (!table_.storage.dumped) RequireSharedDisk(table_.storage.location, 1, *origin_->stores);
  TakeInAvroSchema(table_.parameters, warnings);
  TakeInAvroSchema(table_.storage.serde_parameters, warnings);
}

// The file stays behind with the old cluster. Hive prefers a literal where it has both.
void SourceTable::TakeInAvroSchema(Parameters& parameters, std::vector<std::string>& warnings) const {
  const std::string url = ParameterOf(parameters, kAvroUrl);
  if (url.empty() || url == "none") return;
  if (const std::string literal = ParameterOf(parameters, kAvroLiteral); literal.empty() || literal == "none") {
    const std::string& location = table_.storage.location;
    const std::string root = location.substr(0, location.size() - PathOfLocation(location).size());
    const std::string_view path = PathOfLocation(url);
    const std::string own_root = url.substr(0, url.size() - path.size());
    const bool beside = own_root == root || own_root.empty() ||
                        (own_root.ends_with("://") && root.starts_with(own_root.substr(0, own_root.size() - 2)));
    if (table_.storage.dumped || !beside) {
      warnings.push_back(
          Formatted("its Avro schema stays at {}, which the target's engines must reach", Excerpt(HidePasswords(url))));
      return;
    }
    const auto [schema, is_new] = avro_schemas_.try_emplace(url);
    if (is_new) {
      const Location file = OpenLocation(root + std::string(path), *origin_->stores);
      schema->second = ReadFile(*file.store, file.path);
    }
    parameters[kAvroLiteral] = schema->second;
  }
  parameters.erase(kAvroUrl);
}

std::vector<std::string> SourceTable::Look() {
  if (std::exchange(looked_, true) && table_.bare) FindBareFiles();
  const auto [store, top] = Top();
  doomed_.clear();
  if (store->Stat(top).value_or(Entry()).kind == EntryKind::kDirectory && !table_.storage.dumped) {
    RefuseManagedTable(*store, top);
    state_ = TableState::Read(*store, top);
    for (const std::string& inner : DoomedFiles(*store, top)) doomed_.insert(JoinPath(top, inner));
  }
  if (table_.bare) return {std::from_range, unregistered_ | std::views::keys};
  if (table_.partition_keys.empty()) return {""};

  std::set<std::string> names(std::from_range, origin_->place.catalog->PartitionNames(table_));
  unregistered_.clear();
  if (const std::optional<Registration> unfinished = Registration::Find(state_, table_.display())) {
    for (const std::string& name : unfinished->dropped) names.erase(name);
    for (const Registration::Part& part : unfinished->parts) {
      const CatalogPartition partition = PartitionAt(table_, part.directory);
      unregistered_.emplace(*names.insert(partition.NameIn(table_)).first, partition);
    }
  }
  return {std::from_range, names};
}

bool SourceTable::IsAboutKeys(const std::string& condition) const {
  return std::ranges::any_of(table_.partition_keys,
                             [&](const CatalogColumn& key) { return Mentions(condition, key.name); });
}

std::vector<std::string> SourceTable::UnusedConditions(const std::string& where) const {
  std::vector<std::string> conditions = where.empty() ? std::vector<std::string>() : SplitConjuncts(where);
  std::erase_if(conditions, [&](const std::string& condition) { return IsAboutKeys(condition); });
  for (std::string& condition : conditions) condition = std::string(Trim(condition));
  return conditions;
}

std::vector<std::string> SourceTable::Choose(const std::vector<std::string>& names, const std::string& where) const {
  std::vector<std::string> conditions;
  for (const std::string& condition : where.empty() ? std::vector<std::string>() : SplitConjuncts(where)) {
    if (IsAboutKeys(condition)) conditions.push_back(Enclosed(condition));
  }
  if (conditions.empty() || names.empty() || names.front().empty()) return names;

  FoundFiles index{.name = table_.name, .files = {}, .state = found_.state};
  if (!table_.bare) index.defined = ColumnsOf(table_, state_ ? &state_->schema : nullptr);
  for (int64_t unparsed = 0; const std::string& name : names) {
    FoundFile& each = index.files.emplace_back(name);
    std::vector<std::string> values;
    for (const std::string& level : SplitAt(name, '/')) {
      each.partition.push_back(PartitionName::Parse(level).value_or(PartitionName()));
      values.push_back(each.partition.back().value.value_or(std::string(kNullPartition)));
    }
    if (index.defined) each.partition = ReadPartitionValues(values, index.defined->schema, unparsed);
  }
  const Pruned pruned = PrunePartitions(index, Join(conditions, " AND "), {});
  if (pruned.refusal) throw Error(*pruned.refusal).WithContext("--where cannot be decided by its partitions alone");
  return {std::from_range, pruned.files | std::views::transform(&FoundFile::path)};
}

std::vector<SourcePart> SourceTable::Read(std::span<const std::string> names) const {
  std::vector<SourcePart> parts;
  std::vector<std::string> registered;
  for (const std::string& name : names) {
    if (unregistered_.contains(name)) {
      parts.push_back({name, unregistered_.at(name)});
    } else if (!table_.bare) {
      registered.push_back(name);
    }
  }
  if (table_.partition_keys.empty() && !registered.empty()) {
    const CatalogTable now = RequireNamed(origin_->place, table_.name);
    if (!SameColumns(now.storage.columns, table_.storage.columns) || now.storage.serde != table_.storage.serde ||
        now.storage.location != table_.storage.location)
      throw Error(ErrorKind::kSource, "it was altered during the migration").WithHint("run this again");
    return {{"", {{}, table_.storage, now.parameters}}};
  }
  origin_->place.catalog->ReadPartitions(table_, registered, [&](CatalogPartition partition) {
    cancel_->ThrowIfCancelled();
    std::vector<std::string> as_for_the_table;
    TakeInAvroSchema(partition.storage.serde_parameters, as_for_the_table);
    TakeInAvroSchema(partition.parameters, as_for_the_table);
    parts.push_back({partition.NameIn(table_), std::move(partition)});
  });
  std::ranges::sort(parts, {}, &SourcePart::name);
  return parts;
}

void SourceTable::List(SourcePart& part) const {
  const CatalogStorage& storage = part.definition.storage;
  part.place = OpenLocation(storage.location, *origin_->stores);
  part.listing = storage.dumped ? ListDumped(storage.location, *storage.dumped, *origin_->stores)
                                : PartListing::Of(*part.place.store, part.place.path);
  std::erase_if(part.listing.files, [&](const auto& file) { return doomed_.contains(file.second.path); });
  for (const auto& [name, file] : part.listing.files) {
    if (!IsUtf8(name))
      throw Error(ErrorKind::kSource, Formatted("the name of {} is not UTF-8, which Hadoop needs", Excerpt(file.path)))
          .WithHint("rename it");
  }
}

}  // namespace penstock
