#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/sql.h"

// Ranges of a key of several columns, for servers that make no range of (a, b) > (1, 2). A key is its quoted names.
namespace penstock {

// One literal for each column of a key.
using KeyBound = std::vector<std::string>;

// `comparison` is >, >= or <.
std::string CompareKey(std::span<const std::string> key, std::string_view comparison,
                       std::span<const std::string> bound);

// Conditions of which each row meets exactly one, unless its key has a NULL. `bounds` are in the server's own order.
std::vector<KeyRange> CompositeKeyRanges(std::span<const std::string> key, const std::vector<KeyBound>& bounds);

}  // namespace penstock
