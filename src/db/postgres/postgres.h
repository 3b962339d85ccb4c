#pragma once

#include "core/source.h"
#include "core/url.h"
#include "db/load/load_connection.h"
#include "db/login.h"
#include "db/postgres/settings.h"

namespace penstock {

// These read libpq's environment and service files, so call them before any thread starts.
SourceOpener PostgresOpener(const Url& url, PasswordPrompt prompt, Infinities infinities);
LoadConnector PostgresConnector(const Url& url, PasswordPrompt prompt);

}  // namespace penstock
