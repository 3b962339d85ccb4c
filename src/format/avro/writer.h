#pragma once

#include <memory>

#include "format/avro/avro.h"
#include "format/common/compression.h"
#include "format/format.h"

namespace penstock {

std::unique_ptr<Layout> MakeAvroLayout(const Schema& schema, Compression compression, AvroCompat compat);

}  // namespace penstock
