#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/text/dialect.h"

namespace penstock {

// Hive reads any field as something: 1.9 as the integer 1, and most else that is wrong as NULL. If it does not read
// this one as it stands, the result is the field that holds what it does read.
std::optional<std::string> MendAsHive(std::string_view field, const Type& type, const TextDialect& dialect,
                                      int depth = 0);

}  // namespace penstock
