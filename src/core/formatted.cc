#include "core/formatted.h"

namespace penstock {

std::string FormattedFrom(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace penstock
