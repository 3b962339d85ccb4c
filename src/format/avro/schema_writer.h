#pragma once

#include <string>

#include "core/schema.h"
#include "format/avro/avro.h"

namespace penstock {

// The JSON of a record with those columns. Every value but a map's key is a union of null and its type, in that order.
std::string ToAvroSchema(const Schema& schema, AvroCompat compat);

}  // namespace penstock
