#pragma once

#include <string>

#include "core/source.h"
#include "db/load/load_connection.h"

// Any database that has an ODBC driver. Both throw a usage error if the connection string is malformed.
namespace penstock {

SourceOpener OdbcOpener(std::string connection_string);
LoadConnector OdbcConnector(std::string connection_string);

}  // namespace penstock
