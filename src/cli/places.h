#pragma once

#include "address/address.h"
#include "core/source.h"
#include "db/load/load_connection.h"

// The one place that knows which back ends there are.
namespace penstock {

// The database at `address`, or an empty function if it is a path. `destination` is where its rows will go.
SourceOpener FindDatabase(const Address& address, const Address& destination = {});

// The same, for loading.
LoadConnector FindLoadable(const Address& address);

}  // namespace penstock
