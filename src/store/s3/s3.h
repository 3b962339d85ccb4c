#pragma once

#include <memory>
#include <string>

#include "store/remote/transfers.h"
#include "store/store.h"

namespace penstock {

// A bucket of S3 or of a look-alike. `root` is "s3://BUCKET", or "s3a://BUCKET". The SDK starts with the first request.
std::unique_ptr<Store> MakeS3Store(const std::string& root, const RemoteOptions& options);

}  // namespace penstock
