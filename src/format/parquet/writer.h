#pragma once

#include <arrow/util/type_fwd.h>

#include <memory>

#include "format/parquet/parquet.h"

namespace penstock {

// The key in a file's footer under which the schema is kept, with the source's own types.
inline constexpr const char* kParquetSchemaKey = "penstock.schema";

// The pages are encoded here; their headers, the footer and the compression are libparquet's.
std::unique_ptr<Layout> MakeParquetLayout(const Schema& schema, arrow::Compression::type codec, ParquetCompat compat);

}  // namespace penstock
