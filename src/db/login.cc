#include "db/login.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/parallel.h"

namespace penstock {

std::optional<std::string> Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::optional<std::string> SystemRootsFile() {
  if (Environment("SSL_CERT_FILE") || Environment("SSL_CERT_DIR")) return std::nullopt;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return std::nullopt;
}

// A server does about three times our work on each row, so a remote one can keep more connections busy.
int UsualConnections(bool local) {
  return local ? std::clamp(UsableCores(), 2, 8) : std::clamp(2 * UsableCores(), 4, 8);
}

}  // namespace penstock
