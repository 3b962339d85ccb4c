#include "core/declaration.h"

#include <charconv>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

int Declaration::Figure(size_t position, int usual, int least, int most) const {
  if (position >= arguments.size()) return usual;
  const std::string& digits = arguments[position];
  const char* const end = digits.data() + digits.size();
  int figure = 0;
  const bool whole = std::from_chars(digits.data(), end, figure) == std::from_chars_result{end, std::errc()};
  if (!whole || figure < least || figure > most) throw Expected(Formatted("a number from {} to {}", least, most));
  return figure;
}

void Declaration::AllowArguments(size_t most) const {
  if (arguments.size() <= most) return;
  throw Expected(most == 0 ? "no parentheses" : "at most " + FormatCount(static_cast<int64_t>(most), "number"));
}

Error Declaration::Expected(std::string_view what) const {
  return {ErrorKind::kSource, Formatted("expected {} in the type {}", what, Excerpt(text))};
}

}  // namespace penstock
