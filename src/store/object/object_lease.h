#pragma once

#include <memory>
#include <string>

#include "store/object/link.h"

namespace penstock {

// Store::TryLock(), by conditional writes to an object. Throws if the server does not keep to their conditions.
std::unique_ptr<StoreLock> TryObjectLease(Link& link, const std::string& key);

}  // namespace penstock
