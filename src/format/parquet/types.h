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

// What the levels of a column's leaves say of it, and of each type inside it. It has the shape of the column's type.
struct FieldLevels {
  int16_t slot = 0;        // From this definition level on there is something here, if only a NULL.
  int16_t present = 0;     // From this one on it is not NULL.
  int16_t repetition = 0;  // How many lists and maps lie around it.
  std::vector<FieldLevels> children{};
};

// For a readable column.
FieldLevels LevelsOf(const parquet::schema::Node& column);

}  // namespace penstock
