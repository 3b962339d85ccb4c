#pragma once

#include <map>
#include <memory>

#include "catalog/catalog.h"
#include "store/store.h"

namespace penstock {

struct Definition {
  CatalogTable table;
  std::map<std::string, CatalogPartition> partitions{};  // By name.
};

// A catalog that keeps each table, with all its partitions, in a file that every change rewrites.
class FiledCatalog : public Catalog {
 public:
  void CreateTable(const CatalogTable& table, std::span<const CatalogPartition> partitions) final;
  void AlterTable(const CatalogTable& table) final;

  std::vector<std::string> PartitionNames(const CatalogTable& table) final;
  void ReadPartitions(const CatalogTable& table, std::span<const std::string> names,
                      const std::function<void(CatalogPartition)>& take) final;
  void AddPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) final;
  void AlterPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) final;
  void DropPartitions(const CatalogTable& table, std::span<const std::string> names) final;

  size_t BatchSize(const CatalogTable& /*table*/) const final { return SIZE_MAX; }

 private:
  virtual Definition Load(const std::string& database, const std::string& name) = 0;
  virtual void Save(Definition definition, MoveRule rule) = 0;
  // Keeps other processes from changing the table's file. Null if the caller sees to that.
  virtual std::unique_ptr<StoreLock> Hold(const CatalogTable& table) = 0;

  void Change(const CatalogTable& table, const std::function<void(Definition&)>& change);
};

}  // namespace penstock
