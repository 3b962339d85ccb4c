#pragma once

#include <functional>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>

#include "store/object/bucket.h"
#include "store/remote/retry.h"
#include "store/remote/transfers.h"

namespace penstock {

// An answer that another try would not change.
class RefusedRequest : public Error {
 public:
  RefusedRequest(Error error, int status) : Error(std::move(error)), status_(status) {}

  // The status is 0 if it is the bucket that is missing.
  int status() const { return status_; }
  bool absent() const { return status_ == 404; }
  bool denied() const { return status_ == 401 || status_ == 403; }

 private:
  int status_;
};

// The way to a bucket: it retries, puts failures into words, and changes nothing while a lease is in doubt. Safe to
// share between threads.
class Link {
 public:
  Link(std::string root, std::unique_ptr<Bucket> bucket, RemoteOptions options);

  Bucket& bucket() const { return *bucket_; }
  const RemoteOptions& options() const { return options_; }
  const std::string& root() const { return root_; }
  // Whether it has yet to be seen that the server keeps to conditions. Only the first caller is told so.
  bool TakeDoubt() { return !one_writer_ && !doubt_taken_.exchange(true) && bucket_->traits().may_ignore_conditions; }

  // Returns what `request` does. A failure reads "cannot VERB ROOT/KEY".
  template <class Request>
  auto Ask(std::string_view verb, const std::string& key, Request request) {
    return retrier_([&] {
      try {
        if constexpr (std::is_void_v<decltype(request())>) {
          request();
          retrier_.Answered();
        } else {
          auto answer = request();
          retrier_.Answered();
          return answer;
        }
      } catch (const BucketFailure& failure) {
        Throw(verb, key, failure);
      }
    });
  }

  // The same, for a request that changes what readers see.
  void Change(std::string_view verb, const std::string& key, const std::function<void()>& request);

  std::optional<Entry> Head(const std::string& key);

  // Makes an object by `write`, which must give it `tags`. Returns its version, or nothing if the condition does not
  // hold. `tags` must come from Marked(): they tell whether a try whose answer was lost has taken effect.
  std::optional<std::string> Write(const std::string& key, const Tags& tags, const Precondition& when,
                                   const std::function<std::string(const Precondition&)>& write);
  static Tags Marked(Tags tags);

  // Until the result is destroyed, each change checks the lease before each try.
  std::unique_ptr<StoreLock> Guard(std::unique_ptr<StoreLock> lease);
  void CheckLeases();

 private:
  class Guarding;

  [[noreturn]] void Throw(std::string_view verb, const std::string& key, const BucketFailure& failure);

  std::string root_;
  std::unique_ptr<Bucket> bucket_;
  RemoteOptions options_;
  Retrier retrier_;
  bool one_writer_;  // The user vouches that nobody else writes, so the server need not know conditions.
  std::atomic<bool> doubt_taken_ = false;
  std::shared_mutex mutex_;
  std::set<StoreLock*> leases_;
};

}  // namespace penstock
