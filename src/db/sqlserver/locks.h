#pragma once

#include <chrono>
#include <string>

#include "db/sqlserver/connection.h"

// The server's application locks, which last until they are released or the connection ends. They need no permission.
namespace penstock {

// Returns false if another connection held the name for all of the wait. The server counts how often one is taken.
bool TryLockName(SqlServerConnection& connection, const std::string& name, std::chrono::milliseconds wait);
void UnlockName(SqlServerConnection& connection, const std::string& name);

// Lets this process's readers find out that it is also loading their database, however the two URLs spell it.
void MarkAsLoaded(SqlServerConnection& connection);
bool IsLoadedByUs(SqlServerConnection& connection);

}  // namespace penstock
