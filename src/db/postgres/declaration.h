#pragma once

#include <optional>
#include <string_view>

#include "core/declaration.h"
#include "core/schema.h"

// PostgreSQL's types with no server to ask. The columns are those that MapPostgresColumns() would give, with no names.
namespace penstock {

// Nothing if the type is not built in. Throws for arguments that the server would not take.
std::optional<Column> MapPgDeclaration(const Declaration& declaration);

// For an enum, a composite, a range or an extension's type.
Column MapPgUserType(const Declaration& declaration);

// The built-in type that the server spells exactly so, if there is one.
std::optional<Column> FindBuiltInPgType(std::string_view spelling);

}  // namespace penstock
