#pragma once

#include <memory>
#include <string>

#include "store/object/bucket.h"
#include "store/remote/transfers.h"

namespace penstock {

// A bucket as a store. Its paths start with `root`, such as "s3://lake".
std::unique_ptr<Store> MakeObjectStore(std::string root, std::unique_ptr<Bucket> bucket, const RemoteOptions& options);

// The "lake" of "s3://lake". Throws a usage error unless it could be a bucket's name.
std::string BucketName(const std::string& root);

}  // namespace penstock
