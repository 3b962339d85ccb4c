#pragma once

#include <functional>
#include <memory>

#include "db/login.h"
#include "db/sqlserver/session.h"

namespace penstock {

// Whether a server's error says that it is busy, moving or waking, so that a later login may succeed.
bool IsTransientTdsError(int number);

// Asks for the password if there is none, and tries again after transient errors. Only the first call that succeeds
// changes `settings`. Throws an error that says what to do, or that it was cancelled once `give_up` comes true.
std::unique_ptr<TdsSession> LogInToSqlServer(SqlServerSettings& settings, const PasswordPrompt& prompt,
                                             const std::function<bool()>& give_up);

}  // namespace penstock
