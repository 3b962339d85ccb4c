#pragma once

#include <optional>

#include "core/type.h"

namespace penstock {

// The narrowest type that holds every value of both exactly and as what it is, if there is one.
std::optional<Type> CommonType(const Type& a, const Type& b);

}  // namespace penstock
