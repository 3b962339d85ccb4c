#pragma once

#include <string>

#include "core/schema.h"

namespace penstock {

// SQLite enforces no type, so none is firm. `declared` is empty for an expression.
Column MapSqliteColumn(std::string name, const std::string& declared);

}  // namespace penstock
