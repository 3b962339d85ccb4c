#pragma once

#include <optional>
#include <string>

namespace penstock {

// The value of an environment variable, unless it is empty.
std::optional<std::string> Environment(const char* name);

// The file of the operating system's trusted roots, which our OpenSSL does not know of. Nothing if there is none, or
// if SSL_CERT_FILE or SSL_CERT_DIR chooses others: OpenSSL's defaults then apply.
std::optional<std::string> SystemRootsFile();

}  // namespace penstock
