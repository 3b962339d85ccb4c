#pragma once

#include <atomic>
#include <string>

#include "core/cancel.h"
#include "core/stopwatch.h"

namespace penstock {

// A failure that may pass: throttling, a server's own error, a cut connection. The call may have taken effect.
class PassingError : public Error {
 public:
  explicit PassingError(std::string message) : Error(ErrorKind::kConnection, std::move(message)) {}
  explicit PassingError(Error error) : Error(std::move(error)) {}
};

// Whether an answer with that HTTP status is worth another try.
bool IsPassingStatus(int status);

// A number of seconds from the environment. Throws a usage error if it is set to anything else.
double SecondsSetting(const char* variable, double usual);

// Tries the calls to one server again, after random waits that grow, for a minute or PENSTOCK_RETRY_SECONDS. A server
// that has never answered gets two seconds, since its address is most likely wrong; so does one that was given up on.
// Safe to share between threads.
class Retrier {
 public:
  explicit Retrier(const CancelToken& cancel);

  // Returns what `call` does, once it throws no PassingError.
  template <class Call>
  auto operator()(Call call) {
    const Stopwatch trying;
    for (int tries = 1;; ++tries) {
      try {
        return call();
      } catch (PassingError& error) {
        if (!AwaitNextTry(tries, trying.seconds(), error)) throw;
      }
    }
  }

  // Call it whenever the server gives any answer.
  void Answered() { answers_ = true; }

 private:
  bool AwaitNextTry(int tries, double seconds, Error& error);

  const CancelToken* cancel_;
  double patience_seconds_;
  std::atomic<bool> answers_ = false;
  std::atomic<bool> given_up_ = false;
};

}  // namespace penstock
