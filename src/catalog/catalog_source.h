#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "catalog/serde.h"
#include "lake/file_source.h"
#include "store/any/stores.h"

namespace penstock {

struct CatalogOrigin {
  CatalogPlace place;
  Stores* stores;  // It must outlive the sources.
  FormatMaker make_format;
  FormatChooser choose_format;  // For bare tables.
  bool reads_rows = true;       // Only then are the files of a dump held against their checksums.
};

// Reads the catalog's tables as Hive does: each partition at its own location, in its own format and with its own
// columns. It never writes. `memory_bytes` is the whole run's.
SourceOpener CatalogOpener(CatalogOrigin origin, size_t memory_bytes);

// The names of the database's tables and views, which take one call. Throws if there is no such database.
std::vector<Listing> NameTables(const CatalogPlace& place);

// Finds the table that a selection's `table` names; if that is empty, the place's own. Throws with a suggestion.
CatalogTable RequireTable(const CatalogPlace& place, const std::string& typed);

}  // namespace penstock
