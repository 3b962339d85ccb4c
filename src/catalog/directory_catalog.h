#pragma once

#include <string>

#include "catalog/catalog.h"
#include "store/any/stores.h"

// A catalog that is only a directory, in any store. Its top is the default database, and NAME.db holds any other, as in
// Hive's warehouse. Definitions lie in each database's _catalog/; a table directory with none is a bare table.
namespace penstock {

// Whether something has been defined in that directory, or it is the place of a table that has.
bool IsInDirectoryCatalog(const std::string& address, Stores& stores);

// Takes DIR, DIR/NAME.db, DIR/NAME.db/TABLE, or DIR/TABLE if that is defined. Nothing is made before something is
// defined. The arguments must outlive the catalog.
CatalogPlace OpenDirectoryCatalog(const std::string& address, Stores& stores, const CancelToken& cancel);

}  // namespace penstock
