#pragma once

#include <string>

#include "core/source.h"
#include "db/load/load_connection.h"

namespace penstock {

// The database is opened read-only.
SourceOpener SqliteOpener(std::string path);

// The file is made if there is none.
LoadConnector SqliteConnector(std::string path);

}  // namespace penstock
