#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/url.h"

namespace penstock {

enum class TdsEncryption : uint8_t {
  kLoginOnly,  // And all the rest if the server insists; nothing if it has no TLS.
  kRequired,
  kStrict,  // TDS 8: TLS comes before any other byte.
};

// Where and how to log in.
struct SqlServerSettings {
  std::string host = "localhost";
  std::string instance{};
  unsigned port = 0;   // 0 asks the browser service for the instance's.
  std::string user{};  // Empty for Kerberos.
  std::optional<std::string> password{};
  std::string database{};
  std::string service_principal{};
  std::string application = "penstock";
  bool read_only_intent = false;
  unsigned login_seconds = 60;  // 0 for no limit.
  bool lock_tables = false;     // Where there are no snapshots, keep writers out for the whole of a read.

  TdsEncryption encryption = TdsEncryption::kRequired;
  std::string roots{};  // A PEM file, or "system" for OpenSSL's own. Empty if no certificate is checked.
  std::string certificate_name{};

  // The first login sets these, and later ones only read them.
  bool wildcard_certificate = false;
  bool has_logged_in = false;

  bool local() const { return IsLoopback(host); }
  std::string address() const;
};

// Throws a usage error, which quotes no value of the URL.
SqlServerSettings ResolveSqlServerSettings(const Url& url);

}  // namespace penstock
