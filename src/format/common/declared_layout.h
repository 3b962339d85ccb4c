#pragma once

#include <string_view>

namespace penstock {

// Whether NOT NULL and the source's types decide how that format's files are laid out, with nothing in them to say so.
// All the files of a table must then be written by the same declarations.
inline bool HasDeclaredLayout(std::string_view format) { return format.starts_with("bcp-native"); }

}  // namespace penstock
