#pragma once

#include "core/source.h"
#include "core/url.h"
#include "db/load/load_connection.h"
#include "db/login.h"

namespace penstock {

// For MySQL and MariaDB alike. These read the environment, so call them before any thread starts.
SourceOpener MysqlOpener(const Url& url, PasswordPrompt prompt);
LoadConnector MysqlConnector(const Url& url, PasswordPrompt prompt);

}  // namespace penstock
