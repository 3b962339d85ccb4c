#pragma once

#include "core/source.h"
#include "core/url.h"
#include "db/load/load_connection.h"
#include "db/login.h"

namespace penstock {

// What becomes of 0000-00-00 and its like. They are kept only for a destination that has them too.
enum class OddDates : uint8_t { kUnfit, kKept };

// For MySQL and MariaDB alike. These read the environment, so call them before any thread starts.
SourceOpener MysqlOpener(const Url& url, PasswordPrompt prompt, OddDates odd_dates = OddDates::kUnfit);
LoadConnector MysqlConnector(const Url& url, PasswordPrompt prompt);

}  // namespace penstock
