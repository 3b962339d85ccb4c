#pragma once

#include <string>
#include <vector>

#include "catalog/registration.h"

namespace penstock {

// A change to a table's directory that is about to be committed.
struct PendingCommit {
  const CatalogTable* table;
  bool is_new;  // The catalog has no such table yet.
  Store* store;
  std::string directory;  // The table's.
  const Format* format;
  WriteMode mode;
  const std::vector<Receipt::File>* files;
  const Change* change;
};

// Throws unless the table, as the catalog has it, would then hold just the rows that the mode promises. The only thing
// that it changes is to withdraw any claim that the statistics are exact, which the commit would make false.
Registration PrepareCommit(Catalog& catalog, const PendingCommit& commit, std::vector<std::string>& warnings);

}  // namespace penstock
