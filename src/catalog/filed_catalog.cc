#include "catalog/filed_catalog.h"

#include <ranges>

#include "core/error.h"
#include "core/formatted.h"

namespace penstock {
namespace {

// `there` says whether they are to be there already.
void PutPartitions(Definition& definition, std::span<const CatalogPartition> partitions, bool there) {
  for (const CatalogPartition& partition : partitions) {
    const std::string name = partition.NameIn(definition.table);
    if (definition.partitions.insert_or_assign(name, partition).second != there) continue;
    throw Error(ErrorKind::kDestination, Formatted("partition {} of {} {}", name, definition.table.display(),
                                                   there ? "has gone" : "exists already"));
  }
}

}  // namespace

void FiledCatalog::CreateTable(const CatalogTable& table, std::span<const CatalogPartition> partitions) {
  Definition definition{table};
  PutPartitions(definition, partitions, false);
  Save(std::move(definition), MoveRule::kKeepExisting);
}

void FiledCatalog::AlterTable(const CatalogTable& table) {
  Change(table, [&](Definition& definition) { definition.table = table; });
}

std::vector<std::string> FiledCatalog::PartitionNames(const CatalogTable& table) {
  const Definition definition = Load(table.database, table.name);
  return {std::from_range, definition.partitions | std::views::keys};
}

void FiledCatalog::ReadPartitions(const CatalogTable& table, std::span<const std::string> names,
                                  const std::function<void(CatalogPartition)>& take) {
  if (names.empty()) return;
  Definition definition = Load(table.database, table.name);
  for (const std::string& name : names) {
    if (const auto found = definition.partitions.extract(name)) take(std::move(found.mapped()));
  }
}

void FiledCatalog::AddPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) {
  if (!partitions.empty()) Change(table, [&](Definition& definition) { PutPartitions(definition, partitions, false); });
}

void FiledCatalog::AlterPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) {
  if (!partitions.empty()) Change(table, [&](Definition& definition) { PutPartitions(definition, partitions, true); });
}

void FiledCatalog::DropPartitions(const CatalogTable& table, std::span<const std::string> names) {
  if (names.empty()) return;
  Change(table, [&](Definition& definition) {
    for (const std::string& name : names) definition.partitions.erase(name);
  });
}

void FiledCatalog::Change(const CatalogTable& table, const std::function<void(Definition&)>& change) {
  const std::unique_ptr<StoreLock> lock = Hold(table);
  Definition definition = Load(table.database, table.name);
  change(definition);
  Save(std::move(definition), MoveRule::kOverwrite);
}

}  // namespace penstock
