#pragma once

#include <string_view>

#include "core/buffer.h"

namespace penstock {

// Appends what a raw Snappy block holds, or returns false if it is damaged.
//
// conda-forge's libsnappy calls functions for each element of a block, and takes about twice as long.
[[nodiscard]] bool AppendUnsnappied(std::string_view block, Buffer& out);

}  // namespace penstock
