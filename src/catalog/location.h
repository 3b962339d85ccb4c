#pragma once

#include <string>
#include <string_view>

#include "store/any/stores.h"

// Locations as a catalog records them: file:/a/b, hdfs://host:8020/a/b.
namespace penstock {

// Takes what Stores::Open() does. A path of this machine becomes absolute.
std::string LocationOfAddress(const std::string& address, Stores& stores);

// Its store, and its resolved path there. Throws unless it is absolute.
Location OpenLocation(const std::string& location, Stores& stores);

// A metastore's file: locations may be on a disk of its own, where they would look like empty tables from here, and
// where Hive would never see what is written here. Throws if such a one is missing with so many of its parents.
void RequireSharedDisk(const std::string& location, int parents, Stores& stores);

// What follows the scheme and the host.
std::string_view PathOfLocation(std::string_view location);

// Whether they differ only in their slashes.
bool SameLocation(std::string_view a, std::string_view b);

}  // namespace penstock
