#pragma once

#include <memory>

#include "memory_store.h"

namespace penstock {

// The real object store, under "mem://bucket", on a bucket in memory that can fail at any request. Its leases run out
// each time that the faults are set.
std::unique_ptr<FaultyStore> MakeFaultyObjectStore();

}  // namespace penstock
