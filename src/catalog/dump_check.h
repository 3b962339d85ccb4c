#pragma once

#include "catalog/model.h"
#include "catalog/table_files.h"
#include "core/cancel.h"
#include "store/any/stores.h"

// Hive imports whatever it finds of a dump. These throw unless that is all of it.
namespace penstock {

// The kind of the checksums in penstock's dumps.
inline constexpr const char* kDumpChecksum = "xxh3/33554432";

// Lists the files of a table or partition, and checks their names and sizes. It refuses links.
PartListing ListDumped(const std::string& location, const Dumped& dumped, Stores& stores);

// Reads those files, if the dump has checksums.
void CheckChecksums(Store& store, const PartListing& listing, const Dumped& dumped, const CancelToken& cancel);

}  // namespace penstock
