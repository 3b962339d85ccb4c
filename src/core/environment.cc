#include "core/environment.h"

#include <unistd.h>

#include <cstdlib>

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

}  // namespace penstock
