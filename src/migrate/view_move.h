#pragma once

#include "migrate/migration.h"

namespace penstock {

// Defines one view in the target, over the tables' new names.
class ViewMove {
 public:
  // The first and last arguments must outlive it.
  ViewMove(const Migration& migration, const CatalogTable& source, MigratedTable& result);

  // The tables and views that it reads, by their names in the source.
  const std::vector<TableName>& uses() const { return uses_; }
  // For one of those that this migration does not move.
  void WarnIfMissing(const TableName& used) const;

  void Run() const;

 private:
  const Migration* migration_;
  MigratedTable* result_;
  std::string origin_;
  CatalogTable wanted_;
  std::vector<TableName> uses_;
};

}  // namespace penstock
