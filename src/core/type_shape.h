#pragma once

#include <algorithm>

#include "core/type.h"

namespace penstock {

// Whether two types nest in the same way, and each pair of the types at the bottom is `alike`.
template <class Alike>
bool SameShape(const Type& a, const Type& b, const Alike& alike) {
  if (!a.is_nested() && !b.is_nested()) return alike(a, b);
  const auto same = [&](const Type& x, const Type& y) { return SameShape(x, y, alike); };
  return a.id == b.id && a.names == b.names && std::ranges::equal(a.children, b.children, same);
}

// Whether they differ at most in the kinds of their timestamps.
inline bool SameButForClocks(const Type& a, const Type& b) {
  const auto timestamp = [](const Type& type) { return type.is_temporal() && type.id != TypeId::kDate; };
  return SameShape(a, b, [&](const Type& x, const Type& y) { return x == y || (timestamp(x) && timestamp(y)); });
}

}  // namespace penstock
