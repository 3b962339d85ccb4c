#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/stream.h"
#include "store/remote/transfers.h"

namespace penstock {

// Fills the whole of `into`, or throws. It is called on several threads at once.
using RangeFetcher = std::function<void(int64_t offset, std::span<char> into)>;

// A file of `size` bytes that is fetched in ranges: ahead of a reader that goes straight on or says what it will read,
// as far as the memory for that allows. `head` is its start, if that came with the size.
std::unique_ptr<InputFile> MakeRangedInput(int64_t size, std::string head, RangeFetcher fetch,
                                           const RemoteOptions& options);

}  // namespace penstock
