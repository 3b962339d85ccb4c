#pragma once

#include <memory>

#include "format/common/compression.h"
#include "format/format.h"

namespace penstock {

std::unique_ptr<Layout> MakeJsonLayout(const Schema& schema, Compression compression);

}  // namespace penstock
