#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/environment.h"

// What connecting to any database server has in common.
namespace penstock {

// Asks the user for a password. Gives nothing if there is no one to ask.
using PasswordPrompt = std::function<std::optional<std::string>(const std::string& question)>;

// How many connections read at once unless the user says.
int UsualConnections(bool local);

}  // namespace penstock
