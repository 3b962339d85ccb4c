#pragma once

#include <string>

#include "core/schema.h"
#include "db/load/target.h"

namespace penstock {

// SQLite enforces no type, so none is firm. `declared` is empty for an expression.
Column MapSqliteColumn(std::string name, const std::string& declared);

// The same, with no name, for a type as CREATE TABLE gave it.
Column MapSqliteDeclaration(std::string declared);

// A decimal of so many digits comes back the same from a REAL.
inline constexpr int kSqliteExactDigits = 15;
// The TargetColumn::code of a column that stores numbers as text.
inline constexpr int64_t kSqliteTextAffinity = 1;

TargetColumn MapSqliteTarget(std::string name, const std::string& declared);

// As LoadConnection::SqlTypeFor().
std::string SqliteTypeFor(const Column& column, const std::string& dialect);

}  // namespace penstock
