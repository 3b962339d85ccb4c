#pragma once

#include "catalog/catalog_source.h"

namespace penstock {

// The files of a table that the catalog defines. Of one of penstock's commits it finds all or nothing, even if the
// catalog has not yet been told of it. It need not look into partitions that `where` rules out.
FoundFiles FindTableFiles(const CatalogOrigin& origin, const CatalogTable& table, const std::string& where,
                          const TimeZone& zone, const CancelToken& cancel);

}  // namespace penstock
