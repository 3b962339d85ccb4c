#pragma once

#include <memory>
#include <optional>

#include "address/address.h"
#include "catalog/catalog.h"
#include "cli/arguments.h"
#include "engine/job.h"
#include "format/common/read_log.h"
#include "lake/file_source.h"
#include "store/any/stores.h"

// Any place as what a command reads. `stores` and `cancel` must outlive all that is made with them.
namespace penstock {

// The job that the arguments describe, with a source only if that is a database, and no sink.
Job JobFor(const Arguments& arguments, const Address& source, const Address& destination = {});

// Gives the job its source, if it has none. Returns the catalog that it is in, if any.
std::optional<CatalogPlace> OpenSource(const Arguments& arguments, const Address& address, Job& job, Stores& stores,
                                       const std::shared_ptr<ReadLog>& log, const CancelToken& cancel);

// The path of a place that is not a database.
std::string FilesPath(const Address& address);

FileOrigin OpenFiles(const Arguments& arguments, const Address& address, Stores& stores,
                     const std::shared_ptr<ReadLog>& log, const CancelToken& cancel);

}  // namespace penstock
