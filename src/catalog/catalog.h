#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/model.h"

namespace penstock {

inline constexpr const char* kDefaultDatabase = "default";

// The last two are only files, and see the same disks as this process.
enum class CatalogKind : uint8_t { kMetastore, kDirectory, kDump };

// Says which tables there are, and where their files lie. No call changes a data file. Names are in lower case. Safe to
// share between threads. Every call throws Error on failure; one for many partitions may then have done some.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::vector<std::string> DatabaseNames() = 0;
  virtual std::optional<CatalogDatabase> FindDatabase(const std::string& name) = 0;
  // Where a new database of that name would keep external tables.
  virtual std::string LocationForDatabase(const std::string& name) = 0;
  // Leaves one of that name as it is.
  virtual void CreateDatabase(const CatalogDatabase& database) = 0;

  virtual std::vector<std::string> TableNames(const std::string& database) = 0;
  virtual std::optional<CatalogTable> FindTable(const std::string& database, const std::string& name) = 0;
  // There must be none of that name. The catalog may change what it is given, so find it afterwards.
  // Where it can, the table appears with its partitions in one step.
  virtual void CreateTable(const CatalogTable& table, std::span<const CatalogPartition> partitions) = 0;
  virtual void AlterTable(const CatalogTable& table) = 0;

  // As CatalogPartition::NameIn() gives them, in no order.
  virtual std::vector<std::string> PartitionNames(const CatalogTable& table) = 0;
  // Hands over those of the names that are there, in no order, and without holding all at once.
  virtual void ReadPartitions(const CatalogTable& table, std::span<const std::string> names,
                              const std::function<void(CatalogPartition)>& take) = 0;
  // None may be there yet.
  virtual void AddPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) = 0;
  virtual void AlterPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) = 0;
  // Passes over those that are not there.
  virtual void DropPartitions(const CatalogTable& table, std::span<const std::string> names) = 0;

  virtual CatalogKind kind() const = 0;
  // How many of the table's partitions suit one call.
  virtual size_t BatchSize(const CatalogTable& table) const = 0;
};

// A catalog, or a database or table in one.
struct CatalogPlace {
  std::shared_ptr<Catalog> catalog;
  std::string database{};  // Empty if none was named.
  std::string table{};
  std::string only_table{};  // The one that is meant if none is named.

  std::string database_or_default() const { return database.empty() ? kDefaultDatabase : database; }
};

}  // namespace penstock
