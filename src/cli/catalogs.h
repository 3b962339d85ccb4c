#pragma once

#include <memory>
#include <optional>

#include "address/address.h"
#include "catalog/catalog.h"
#include "cli/arguments.h"
#include "engine/job.h"
#include "format/common/read_log.h"
#include "store/any/stores.h"

// Catalogs as the places of commands. `stores` and `cancel` must outlive all that is made with them.
namespace penstock {

// Connects to the catalog that the address names, or that the directory at its path is. Nothing for any other place.
std::optional<CatalogPlace> FindCatalog(const Arguments& arguments, const Address& address, Stores& stores,
                                        const CancelToken& cancel);

// Takes --to-table, which is [DATABASE.]TABLE.
void NameTable(const std::string& typed, CatalogPlace& place);

SourceOpener CatalogSourceFor(const Arguments& arguments, const CatalogPlace& place, Stores& stores,
                              const std::shared_ptr<ReadLog>& log, size_t memory_bytes);

// The job must have its source; `from` is that, if it is a catalog too.
SinkOpener CatalogSinkFor(const Arguments& arguments, CatalogPlace place, const Job& job,
                          const std::optional<CatalogPlace>& from, Stores& stores, const CancelToken& cancel);

}  // namespace penstock
