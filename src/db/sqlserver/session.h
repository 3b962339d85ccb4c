#pragma once

#include <memory>
#include <string>
#include <vector>

#include "db/sqlserver/settings.h"
#include "db/sqlserver/tls_watch.h"

struct tds_dblib_dbprocess;

// Opening FreeTDS's db-lib, whose settings and error handlers belong to the whole process.
namespace penstock {

struct TdsError {
  int number = 0;
  int severity = 0;
  bool from_server = false;  // Otherwise it is FreeTDS's own.
  std::string text{};
};

// One db-lib handle, and the errors that it has had.
struct TdsSession {
  TdsSession() = default;
  TdsSession(const TdsSession&) = delete;
  TdsSession& operator=(const TdsSession&) = delete;
  ~TdsSession();

  tds_dblib_dbprocess* handle = nullptr;  // Null if the login failed.
  std::vector<TdsError> errors;
  TlsOutcome tls;
};

// Call it before any other thread runs, since it changes the environment.
void PrepareFreeTds();

// Tries once to log in. It blocks, and cannot be interrupted. Safe on any thread.
std::unique_ptr<TdsSession> OpenTdsSession(const SqlServerSettings& settings) noexcept;

}  // namespace penstock
