#pragma once

#include "core/batch.h"
#include "core/schema.h"
#include "format/avro/avro.h"

namespace penstock {

// Appends the rows as ToAvroSchema() describes them. Throws if that cannot hold a value.
void EncodeAvroRows(const Schema& schema, AvroCompat compat, const Batch& batch, Buffer& out);

}  // namespace penstock
