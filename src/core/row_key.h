#pragma once

#include <string>

#include "core/batch.h"
#include "core/schema.h"

namespace penstock {

// "id = 7 and day = '2020-01-02'", or an empty string if the schema has no key or the row has a NULL in it.
std::string DescribeKey(const Schema& schema, const Batch& batch, size_t row);

}  // namespace penstock
