#pragma once

#include <memory>
#include <string>

#include "store/remote/transfers.h"
#include "store/store.h"

namespace penstock {

// A bucket of Google Cloud Storage, through its JSON API. `root` is "gs://BUCKET".
std::unique_ptr<Store> MakeGcsStore(const std::string& root, const RemoteOptions& options);

}  // namespace penstock
