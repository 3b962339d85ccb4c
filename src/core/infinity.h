#pragma once

#include <limits>
#include <string_view>

// The largest number of days or microseconds, and its negative, stand for the infinities, as they do in DuckDB. A
// vector has them only on its way from one database that has infinities to another.
namespace penstock {

template <class Number>
constexpr Number InfiniteTime(bool negative) {
  return negative ? -std::numeric_limits<Number>::max() : std::numeric_limits<Number>::max();
}

// An empty string if the time is finite.
template <class Number>
constexpr std::string_view SpellInfinity(Number time) {
  return time == InfiniteTime<Number>(false) ? "infinity" : (time == InfiniteTime<Number>(true) ? "-infinity" : "");
}

}  // namespace penstock
