#pragma once

#include <string_view>

#include "core/buffer.h"

namespace penstock {

// Appends what a raw Snappy block holds, or returns false if it is damaged.
//
// conda-forge's libsnappy calls functions for each element of a block, and takes about twice as long.
[[nodiscard]] bool AppendUnsnappied(std::string_view block, Buffer& out);

// For a block that is too large to hold, after its size. Takes from the start of `elements` those that are whole and
// sound, and appends at most `room` bytes. They may copy from all that `out` holds.
void AppendSnappyElements(std::string_view& elements, size_t room, Buffer& out);

}  // namespace penstock
