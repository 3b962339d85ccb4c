#pragma once

#include <memory>

#include "catalog/model.h"
#include "core/sink.h"

namespace penstock {

// Hive silently cuts what is too long for a char or varchar. This refuses such a value instead. The schema is that of
// the batches, with the table's names.
std::unique_ptr<Writer> CheckingLengths(std::unique_ptr<Writer> writer, const Schema& schema,
                                        const std::vector<CatalogColumn>& declared);

}  // namespace penstock
