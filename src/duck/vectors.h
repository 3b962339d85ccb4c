#pragma once

#include <optional>

#include "core/batch.h"
#include "duck/api.h"

// Our types and vectors as DuckDB's, and back.
namespace penstock {

DuckObject ToDuckType(const Type& type);
// Nothing if it is nested, or if no type of ours is laid out as it is.
std::optional<Type> FromDuckType(DuckHandle type);

// Fills an empty vector of the same type. Throws for a time in nanoseconds outside the years that DuckDB has for them.
void ToDuckVector(const Vector& values, size_t first, size_t rows, DuckHandle to);
// Appends to a vector of the type that FromDuckType() gave.
void FromDuckVector(DuckHandle from, size_t rows, Vector& out);

}  // namespace penstock
