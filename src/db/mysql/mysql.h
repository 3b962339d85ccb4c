#pragma once

#include "core/source.h"
#include "core/url.h"
#include "db/login.h"

namespace penstock {

// For MySQL and MariaDB alike. Reads the environment, so call it before any thread starts.
SourceOpener MysqlOpener(const Url& url, PasswordPrompt prompt);

}  // namespace penstock
