#pragma once

#include "catalog/catalog.h"
#include "core/cancel.h"
#include "store/any/stores.h"

// Directories in the layout of Hive's EXPORT, as catalogs of one database. `stores` must outlive them.
namespace penstock {

// Takes one dump, or any tree of them; those of one table are joined. It can only be read. Throws if there is none, or
// if there are a table's files without their metadata. `statistics` says whether Hive's show that files are missing.
CatalogPlace OpenDumps(const std::string& address, bool statistics, Stores& stores, const CancelToken& cancel);

// Has a dump for each table, in a directory of the table's name. Whoever changes a table must hold that directory.
CatalogPlace OpenDumpsToWrite(const std::string& address, Stores& stores);

}  // namespace penstock
