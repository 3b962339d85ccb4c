#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/environment.h"

// What connecting to any database server has in common.
namespace penstock {

// Asks the user for a password. Gives nothing if there is no one to ask. Throws once `give_up` says so.
using PasswordPrompt =
    std::function<std::optional<std::string>(const std::string& question, const std::function<bool()>& give_up)>;

// How many connections read at once unless the user says.
int UsualConnections(bool local);

}  // namespace penstock
