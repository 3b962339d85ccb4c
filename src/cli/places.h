#pragma once

#include "address/address.h"
#include "core/source.h"
#include "db/load/load_connection.h"
#include "store/any/stores.h"

// The one place that knows which back ends there are.
namespace penstock {

// The database at `address`, or an empty function if it is a path. `destination` is where its rows will go.
SourceOpener FindDatabase(const Address& address, const Address& destination = {});

// The same, for loading.
LoadConnector FindLoadable(const Address& address);

// For a run with that much memory. `config` and `cancel` must outlive the stores.
StoreOptions StoreOptionsFor(Config& config, size_t memory_bytes, const CancelToken& cancel, FileDetails layout = {});

}  // namespace penstock
