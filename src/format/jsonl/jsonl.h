#pragma once

#include <memory>
#include <string_view>

#include "format/format.h"

namespace penstock {

// JSON Lines. It also reads objects that span lines, or lie in one array.
std::unique_ptr<Format> MakeJsonlFormat(const FormatOptions& options);

// Whether a file that begins so holds such rows.
bool LooksLikeJson(std::string_view head);

}  // namespace penstock
