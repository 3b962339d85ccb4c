#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace penstock {

// A column's type as a CREATE TABLE statement gives it. Only its database's driver knows what it means.
struct Declaration {
  // The words outside the parentheses, in lower case and one blank apart: "timestamp with time zone", "int unsigned".
  std::string name{};
  std::vector<std::string> arguments{};  // Numbers, words in lower case, and 'strings' with their quotes.
  int dimensions = 0;                    // Of an array of that type.
  bool quoted = false;                   // The name was.
  std::string collation{};               // With the next, the table's if the column has neither.
  std::string character_set{};
  std::string comment{};  // The column's.
  std::string text{};     // As it was written, without its dimensions.

  // The argument at `position`, or `usual` if there are fewer. Throws unless it is a number from `least` to `most`.
  int Figure(size_t position, int usual, int least, int most) const;
  // Throws if there are more.
  void AllowArguments(size_t most) const;
  // "expected `what` in the type ..."
  Error Expected(std::string_view what) const;
};

}  // namespace penstock
