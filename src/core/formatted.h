#pragma once

#include <format>
#include <string>
#include <string_view>

namespace penstock {

std::string FormattedFrom(std::string_view pattern, std::format_args arguments);

// std::format, which adds three seconds to the compilation of each file that calls it. This is compiled once.
template <typename... Arguments>
std::string Formatted(std::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return FormattedFrom(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace penstock
