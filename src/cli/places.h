#pragma once

#include <string>

#include "core/source.h"
#include "db/load/load_connection.h"

// The one place that knows which back ends there are.
namespace penstock {

// The database that `place` names, or an empty function if it is a path. Throws for any other kind of place.
SourceOpener FindDatabase(const std::string& place);

// The same, for loading.
LoadConnector FindLoadable(const std::string& place);

// The path in a plain path or a file:// URL.
std::string LocalPath(const std::string& place);

}  // namespace penstock
