#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/url.h"

namespace penstock {

// What becomes of infinite dates and timestamps. They are kept only for a destination that has them too.
enum class Infinities : uint8_t { kUnfit, kKept };

struct PostgresSettings {
  std::map<std::string, std::string> keywords;  // libpq's. It fills in the rest from its environment.
  bool names_database = false;
  bool verifies_by_default = false;  // The user said nothing of TLS, and the server is remote.
  bool local = false;
};

// Adds our defaults to what the URL, the PG* variables and the service file say. Not thread-safe.
PostgresSettings ResolvePostgresSettings(const Url& url);

}  // namespace penstock
