#pragma once

#include <memory>
#include <optional>
#include <string>

#include "catalog/catalog_sink.h"
#include "lake/table_shape.h"
#include "lake/table_state.h"

namespace penstock {

// A table of a catalog that is to be written: where its files go, and how.
struct TableTarget {
  CatalogTable table;  // If it is new, it has no columns yet.
  bool is_new = false;
  std::shared_ptr<Store> store{};
  std::string directory{};
  std::shared_ptr<const Format> format{};

  // Throws if the table cannot be written as the user asks. `location` is for a new one; empty for the usual.
  static TableTarget Find(const CatalogDestination& destination, const std::string& name, const std::string& location);

  std::optional<TableState> ReadState() const { return TableState::Read(*store, directory); }
  // Nothing if it is new or bare.
  std::optional<ExistingTable> Definition(const std::optional<TableState>& state) const;
  // Whether files that suit the one suit the other.
  bool LaidOutAs(const TableTarget& other) const;
};

// Where a new table lies unless the user says otherwise.
std::string UsualLocation(Catalog& catalog, const CatalogTable& table, Stores& stores);

}  // namespace penstock
