#include "store/s3/session.h"

#include "store/object/bucket.h"
#include "store/s3/settings.h"
#include "store/s3/transport.h"

namespace penstock {

std::shared_ptr<const Aws::S3::S3Client> S3Session::Client() {
  const S3Settings& settings = FindS3Settings();
  const std::scoped_lock lock(mutex_);
  if (client_) return client_;
  Aws::S3::S3ClientConfiguration configuration = settings.client;
  if (region_.empty()) region_ = configuration.region;
  configuration.region = region_;
  configuration.retryStrategy = std::make_shared<OneTry>(*cancel_);
  return client_ = std::make_shared<Aws::S3::S3Client>(settings.credentials, nullptr, configuration);
}

void S3Session::Throw(const Aws::S3::S3Error& error, const Aws::S3::S3Client& used) {
  constexpr int kTryAgain = 503;
  const int status = static_cast<int>(error.GetResponseCode());
  const std::string& code = error.GetExceptionName();
  const std::string& words = error.GetMessage();
  RethrowFromTransport();
  if (status < 100) throw BucketFailure(0, "", words);
  if (const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
      region != error.GetResponseHeaders().end() && (status / 100 == 3 || status == 400)) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(region_, region->second) != region->second) client_.reset();
    if (client_.get() != &used) throw BucketFailure(kTryAgain, "", "the bucket is in another region");
  }
  // A long request may fail after its 200 has been sent. The SDK has by now corrected for a wrong clock.
  const bool passing = status == 200 || code == "RequestTimeout" || code == "RequestTimeTooSkewed" ||
                       code == "ConditionalRequestConflict" || code == "BadDigest" || code == "IncompleteBody";
  // Before that it says that it does not know the code.
  const size_t own = words.find("Message: ");
  const std::string text = code.empty() ? "" : words.substr(own == std::string::npos ? 0 : own + 9);
  BucketFailure failure(passing ? kTryAgain : status, code, text);
  failure.no_bucket = code == "NoSuchBucket";
  throw BucketFailure(std::move(failure));
}

}  // namespace penstock
