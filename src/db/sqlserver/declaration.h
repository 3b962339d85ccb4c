#pragma once

#include <optional>

#include "core/declaration.h"
#include "core/schema.h"

namespace penstock {

// The column, with no name, that reading a table would give; but since the database's own collation is not known, any
// that is declared stays in `source_type`. Nothing if SQL Server has no such type. Throws for arguments that it would
// not take.
std::optional<Column> MapTsqlDeclaration(const Declaration& declaration);

}  // namespace penstock
