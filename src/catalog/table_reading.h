#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/serde.h"
#include "lake/partition_name.h"

// How Hive reads the files and the values of a table's partitions. `schema` has the table's columns, then its keys.
namespace penstock {

// A value that its key's type does not hold is NULL, and is counted in `unparsed`.
std::vector<PartitionName> ReadPartitionValues(const std::vector<std::string>& values, const Schema& schema,
                                               int64_t& unparsed);

// For files that are stored so, in a partition that has so many columns of its own.
std::shared_ptr<const Format> ReadingFormat(const FormatMaker& make, const CatalogTable& table, Schema schema,
                                            const StoredFormat& stored, size_t columns);

// Text is read leniently, so such a file would come out as rows of nonsense.
void RefuseLzo(const std::string& path);

}  // namespace penstock
