#pragma once

#include <memory>
#include <optional>

#include "lake/workspace.h"
#include "migrate/conversion.h"
#include "migrate/ledger.h"
#include "migrate/migration.h"
#include "migrate/part_plan.h"

namespace penstock {

// One table in the target of a migration: its directory, its ledger and its entry in the catalog. Unless it is a dry
// run, it holds the directory against penstock's other writers.
class ReceivingTable {
 public:
  // Decides what the table is to be, and throws if what is there forbids that. The arguments must outlive it.
  ReceivingTable(const Migration& migration, const SourceTable& source, MigratedTable& result,
                 const CancelToken& cancel);

  const CatalogTable& table() const { return table_; }
  const std::optional<Conversion>& conversion() const { return conversion_; }
  const std::shared_ptr<Store>& store() const { return home_.store; }
  Ledger& ledger() { return *ledger_; }
  bool is_dump() const { return catalog().kind() == CatalogKind::kDump; }

  // Gives the parts their names, places and definitions here, and finds those that the catalog has.
  void Place(std::span<PartMove> parts) const;
  // Decides whether the part's definition changes. Throws if it must, and may not.
  void PlanDefinition(PartMove& part) const;
  // Whether readers see its files already.
  bool Shows(const PartMove& part) const { return part.present || table_.bare; }

  // A directory that is not there yet, and that lasts until ClearStaging().
  std::string NewStagingDirectory() { return JoinPath(held_->staging(), std::to_string(++staged_)); }
  void ClearStaging();

  // Comes before anything is written to a part's place.
  void BeginWriting();
  // Alters the table, if it must be, before any file that readers see is changed: a metastore may refuse.
  void Redefine(std::span<const PartMove> parts);
  // Keeps readers from those of the parts whose exchange they could see half done.
  void Withdraw(std::span<PartMove> parts);
  // Takes parts whose files are complete, and which the ledger has. The catalog may be told only at Finish().
  void Register(std::span<PartMove> parts);
  // `whole` says that it now has all of its source.
  void Finish(bool whole);

 private:
  Catalog& catalog() const { return *migration_.to.catalog; }
  bool partitioned() const { return !table_.partition_keys.empty() && !table_.bare; }

  std::string ChooseHome() const;
  void Hold();
  void Define();
  void Reconcile();
  void MarkIncomplete();
  void MarkComplete();
  CatalogPartition WithFiles(const PartMove& part) const;
  void Flush();
  void Create();
  void CarryState(bool whole);

  const Migration& migration_;
  const SourceTable& source_;
  MigratedTable& result_;
  const CancelToken& cancel_;
  CatalogTable table_;
  std::optional<CatalogTable> present_;
  std::string home_location_;
  Location home_;
  std::unique_ptr<Workspace> held_;
  std::optional<Ledger> ledger_;
  std::optional<Conversion> conversion_;
  bool own_ = true;  // A migration of this source defined it, or will.
  bool alters_ = false;
  bool marked_ = false;
  int64_t staged_ = 0;
  std::vector<CatalogPartition> added_;
  std::vector<CatalogPartition> altered_;
};

}  // namespace penstock
