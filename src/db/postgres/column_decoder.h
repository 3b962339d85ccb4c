#pragma once

#include <span>

#include "core/column_builder.h"
#include "db/postgres/messages.h"
#include "db/postgres/settings.h"
#include "db/postgres/text_reader.h"

namespace penstock {

// Whether to ask for the column in the binary format: its values go into the type that they have, and the server makes
// that form faster than text. Numerics, strings and booleans are faster as text.
bool PrefersBinary(ColumnBuilder& column);

// Appends the cells to the column. `bytes` lies in a Buffer.
void DecodeBinary(const char* bytes, std::span<const WireCell> cells, ColumnBuilder& column,
                  Infinities infinities = Infinities::kUnfit);
void DecodeText(const char* bytes, std::span<const WireCell> cells, ColumnBuilder& column, PgTextReader& reader,
                Infinities infinities = Infinities::kUnfit);

}  // namespace penstock
