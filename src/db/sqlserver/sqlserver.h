#pragma once

#include "core/source.h"
#include "core/url.h"
#include "db/load/load_connection.h"
#include "db/login.h"

// SQL Server and Azure SQL. Both functions throw a usage error if the URL is wrong, and connect to nothing.
namespace penstock {

SourceOpener SqlServerOpener(const Url& url, PasswordPrompt prompt);
LoadConnector SqlServerConnector(const Url& url, PasswordPrompt prompt);

}  // namespace penstock
