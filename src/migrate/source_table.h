#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/catalog_source.h"
#include "catalog/table_files.h"

namespace penstock {

// A partition; or, with no name, a table that has none.
struct SourcePart {
  std::string name;
  CatalogPartition definition;
  Location place{};
  PartListing listing{};
};

// A table that is being migrated, which is only ever read. Of one of penstock's commits it shows all or nothing.
class SourceTable {
 public:
  // The arguments must outlive it. Throws if there is no such table.
  SourceTable(const CatalogOrigin& origin, const std::string& name, const CancelToken& cancel);

  // A bare one has its partition keys, but no columns.
  const CatalogTable& table() const { return table_; }
  // The files of a bare one.
  const FoundFiles& found() const { return found_; }
  // Where it lies, or lay before it was dumped. That tells it from another table of its name.
  const std::string& origin() const {
    return table_.storage.dumped ? table_.storage.dumped->origin : table_.storage.location;
  }

  // Throws unless its files and its definition are all that there is to it. Takes in an Avro schema that lies
  // elsewhere.
  void PrepareToMove(std::vector<std::string>& warnings);

  // Looks at the table anew, and gives the names of its parts, sorted.
  std::vector<std::string> Look();
  // What penstock had recorded of it at that look.
  const std::optional<TableState>& state() const { return state_; }

  // Those of the partitions that meet the conditions of `where` that are about its keys.
  std::vector<std::string> Choose(const std::vector<std::string>& names, const std::string& where) const;
  // The others.
  std::vector<std::string> UnusedConditions(const std::string& where) const;

  // Those that are still there, sorted, and not yet listed.
  std::vector<SourcePart> Read(std::span<const std::string> names) const;
  // Safe on any thread.
  void List(SourcePart& part) const;

 private:
  Location Top() const;
  bool IsAboutKeys(const std::string& condition) const;
  void FindBareFiles();
  void TakeInAvroSchema(Parameters& parameters, std::vector<std::string>& warnings) const;

  const CatalogOrigin* origin_;
  const CancelToken* cancel_;
  CatalogTable table_;
  FoundFiles found_;
  bool looked_ = false;
  std::optional<TableState> state_;
  std::set<std::string> doomed_;
  // Those that the catalog has not been told of: all of a bare table's, or those of a commit that was cut short.
  std::map<std::string, CatalogPartition> unregistered_;
  mutable std::map<std::string, std::string> avro_schemas_;  // By their URLs.
};

}  // namespace penstock
