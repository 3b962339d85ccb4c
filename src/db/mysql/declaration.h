#pragma once

#include <optional>

#include "core/declaration.h"
#include "core/schema.h"

namespace penstock {

// The column, with no name, that reading a table would give. Nothing if MySQL and MariaDB have no such type. Throws for
// arguments that they would not take.
std::optional<Column> MapMysqlDeclaration(const Declaration& declaration);

}  // namespace penstock
