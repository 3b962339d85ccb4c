#pragma once

#include <aws/s3/S3Client.h>

#include <memory>
#include <mutex>
#include <string>

#include "core/cancel.h"

namespace penstock {

// The SDK's client for one bucket, which follows it to its region. Safe to share between threads.
class S3Session {
 public:
  S3Session(std::string bucket, const CancelToken& cancel) : bucket_(std::move(bucket)), cancel_(&cancel) {}

  const std::string& bucket() const { return bucket_; }

  // Makes one try, and returns the result or throws BucketFailure.
  template <class Call, class Request>
  auto Send(Call call, Request&& request) {
    request.SetBucket(bucket_);
    const std::shared_ptr<const Aws::S3::S3Client> client = Client();
    auto outcome = std::invoke(call, *client, request);
    if (!outcome.IsSuccess()) Throw(outcome.GetError(), *client);
    return outcome.GetResultWithOwnership();
  }

 private:
  std::shared_ptr<const Aws::S3::S3Client> Client();
  [[noreturn]] void Throw(const Aws::S3::S3Error& error, const Aws::S3::S3Client& used);

  std::string bucket_;
  const CancelToken* cancel_;
  std::mutex mutex_;
  std::string region_;
  std::shared_ptr<const Aws::S3::S3Client> client_;
};

}  // namespace penstock
