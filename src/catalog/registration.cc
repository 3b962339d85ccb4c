#include "catalog/registration.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "catalog/location.h"
#include "catalog/thrift/json.h"
#include "core/formatted.h"
#include "core/text.h"
#include "lake/partition_name.h"

namespace penstock {
namespace {

void Create(Catalog& catalog, CatalogTable table, const std::string& location) {
  if (!catalog.FindDatabase(table.database))
    catalog.CreateDatabase({table.database, catalog.LocationForDatabase(table.database)});
  table.storage.location = location;
  catalog.CreateTable(table, {});
}

void RegisterPartitions(Catalog& catalog, const CatalogTable& table, std::span<const Registration::Part> parts) {
  std::map<std::string, const Registration::Part*> unknown;
  for (const Registration::Part& part : parts) unknown[PartitionAt(table, part.directory).NameIn(table)] = &part;
  const std::vector<std::string> names(std::from_range, unknown | std::views::keys);
  std::vector<CatalogPartition> altered;
  catalog.ReadPartitions(table, names, [&](CatalogPartition partition) {
    const auto found = unknown.extract(partition.NameIn(table));
    if (!found) return;
    const Registration::Part& part = *found.mapped();
    if (part.replaced) partition.storage = PartitionAt(table, part.directory).storage;
    SetStatistics(partition.parameters, part.statistics);
    altered.push_back(std::move(partition));
  });
  std::vector<CatalogPartition> added;
  for (const Registration::Part* part : unknown | std::views::values)
    SetStatistics(added.emplace_back(PartitionAt(table, part->directory)).parameters, part->statistics);
  catalog.AddPartitions(table, added);
  catalog.AlterPartitions(table, altered);
}

}  // namespace

std::optional<Registration> Registration::Find(const std::optional<TableState>& state, const std::string& table) {
  if (!state || state->unregistered.empty()) return std::nullopt;
  try {
    const nlohmann::json record = nlohmann::json::parse(state->unregistered);
    if (record.at("table") != table) return std::nullopt;
    Registration found{.table = table, .creates = record.at("creates"), .dropped = record.at("dropped")};
    if (record.contains("created")) found.created = CatalogTable::FromThrift(ThriftFromJson(record["created"]));
    for (const auto& [directory, replaced] : record.at("parts").items()) found.parts.push_back({directory, replaced});
    return found;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::kDestination, Formatted("the {} of {} is damaged: {}", kStateFile, table, error.what()))
        .WithHint("take `unregistered` out of it, and register the table's partitions with MSCK REPAIR TABLE");
  }
}

std::string Registration::ToJson() const {
  nlohmann::json record = {{"table", table}, {"creates", creates}, {"dropped", dropped}};
  record["parts"] = nlohmann::json::object();
  for (const Part& part : parts) record["parts"][part.directory] = part.replaced;
  if (created) record["created"] = ThriftToJson(created->ToThrift());
  return record.dump();
}

void Registration::Apply(Catalog& catalog, const std::string& location) const {
  const std::string database = table.substr(0, table.find('.'));
  const std::string name = table.substr(database.size() + 1);
  std::optional<CatalogTable> found = catalog.FindTable(database, name);
  if (!found && created) {
    Create(catalog, *created, location);
    found = catalog.FindTable(database, name);
  }
  if (!found) throw Error(ErrorKind::kDestination, table + " has been dropped");
  if (!SameLocation(PathOfLocation(found->storage.location), PathOfLocation(location))) {
    throw Error(ErrorKind::kDestination,
                Formatted("the catalog has {} at {}, not at {}", table, found->storage.location, location));
  }
  const bool partitioned = !found->partition_keys.empty();
  if (partitioned) {
    const size_t step = std::min(catalog.BatchSize(*found), parts.size());
    for (size_t first = 0; first < parts.size(); first += step)
      RegisterPartitions(catalog, *found, std::span(parts).subspan(first, std::min(step, parts.size() - first)));
    catalog.DropPartitions(*found, dropped);
  }
  if (parts.empty() && dropped.empty()) return;
  if (SetStatistics(found->parameters, partitioned ? std::nullopt : parts.at(0).statistics)) catalog.AlterTable(*found);
}

CatalogPartition PartitionAt(const CatalogTable& table, const std::string& directory) {
  CatalogPartition partition{.values = {}, .storage = table.storage};
  partition.storage.location = JoinPath(table.storage.location, directory);
  for (const std::string& level : SplitAt(directory, '/')) {
    const std::optional<PartitionName> name = PartitionName::Parse(level);
    std::string value = name && name->value ? *name->value : std::string(kNullPartition);
    // Hive reads no timestamp that names its zone. Ours are in UTC.
    const size_t key = partition.values.size();
    const bool timed = key < table.partition_keys.size() && table.partition_keys[key].type == "timestamp";
    if (const std::optional<DateTime> time = timed ? ParseDateTime(value) : std::nullopt;
        time && time->utc_offset_seconds == 0)
      value = FormatTimestampNanos(time->local_micros() * kNanosPerMicro + time->nanos_of_micro);
    partition.values.push_back(std::move(value));
  }
  return partition;
}

}  // namespace penstock
