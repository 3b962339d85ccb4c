#pragma once

#include <memory>

#include "catalog/model.h"
#include "core/sink.h"

namespace penstock {

// Refuses the values that Hive would read otherwise than they were written: text that is too long for a char or
// varchar, NaN and infinities in JSON, and with `for_hive`, days of the Julian calendar in Parquet and Avro. The schema
// is that of the batches, with the table's names.
std::unique_ptr<Writer> CheckingValues(std::unique_ptr<Writer> writer, const Schema& schema,
                                       const std::vector<CatalogColumn>& declared, std::string_view format,
                                       bool for_hive);

}  // namespace penstock
