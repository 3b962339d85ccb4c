#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "store/http/http.h"

namespace penstock {

// Access tokens from Google's application default credentials. Safe to share between threads.
class GoogleLogin {
 public:
  // With `emulated`, only credentials that a variable names are used.
  GoogleLogin(HttpClient& client, const CancelToken& cancel, bool emulated);

  // One that is good for some minutes; empty if there are no credentials. Throws BucketFailure if asking may help
  // later.
  std::string Token();
  // As Bucket::Traits has it.
  std::string advice();

 private:
  void Keep(const HttpResponse& answer);
  void AskMetadataServer();

  HttpClient* client_;
  const CancelToken* cancel_;
  std::mutex mutex_;
  std::string file_;
  std::string token_;
  std::chrono::system_clock::time_point good_until_;
};

}  // namespace penstock
