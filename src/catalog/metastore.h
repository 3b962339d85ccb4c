#pragma once

#include <memory>

#include "catalog/catalog.h"
#include "core/cancel.h"
#include "core/url.h"

namespace penstock {

// The metastore of Hive 1.2 to 4. It connects at once, and ignores the URL's path. `cancel` must outlive it.
std::unique_ptr<Catalog> OpenMetastore(const Url& url, const CancelToken& cancel);

}  // namespace penstock
