#pragma once

#include <memory>

#include "core/schema.h"
#include "format/parquet/parquet.h"
#include "format/parquet/value_encoder.h"

namespace parquet::schema {
class Node;
}

// The mapping between our types and Parquet's.
namespace penstock {

LeafPlan PlanLeaf(const Type& leaf, ParquetCompat compat);

std::shared_ptr<parquet::schema::Node> ToParquetSchema(const Schema& schema, ParquetCompat compat);

FileColumns FromParquetSchema(const parquet::schema::Node& root);

}  // namespace penstock
