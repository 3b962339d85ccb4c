#pragma once

#include <memory>

#include "format/format.h"
#include "format/orc/codec.h"
#include "format/orc/types.h"

namespace penstock::orc {

// A block is a stripe. Nothing in one depends on its place in the file.
std::unique_ptr<Layout> MakeLayout(const Schema& schema, CodecKind codec, Compat compat);

}  // namespace penstock::orc
