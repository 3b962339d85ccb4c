#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/source.h"
#include "core/url.h"
#include "db/load/load_connection.h"

namespace penstock {

// Asks the user for a password. Gives nothing if there is no one to ask.
using PasswordPrompt = std::function<std::optional<std::string>(const std::string& question)>;

// These read libpq's environment and service files, so call them before any thread starts.
SourceOpener PostgresOpener(const Url& url, PasswordPrompt prompt);
LoadConnector PostgresConnector(const Url& url, PasswordPrompt prompt);

}  // namespace penstock
