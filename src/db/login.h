#pragma once

#include <functional>
#include <optional>
#include <string>

// What connecting to any database server has in common.
namespace penstock {

// Asks the user for a password. Gives nothing if there is no one to ask.
using PasswordPrompt = std::function<std::optional<std::string>(const std::string& question)>;

// The value of an environment variable, unless it is empty.
std::optional<std::string> Environment(const char* name);

// The file of the operating system's trusted roots, which our OpenSSL does not know of. Nothing if there is none, or
// if SSL_CERT_FILE or SSL_CERT_DIR chooses others: OpenSSL's defaults then apply.
std::optional<std::string> SystemRootsFile();

// How many connections read at once unless the user says.
int UsualConnections(bool local);

}  // namespace penstock
