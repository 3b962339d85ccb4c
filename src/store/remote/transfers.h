#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/cancel.h"

namespace penstock {

// Bytes of memory, shared out. Safe to share between threads.
class Allowance {
 public:
  // Gives its bytes back when it is destroyed.
  class Share {
   public:
    Share() = default;
    Share(Share&& other) noexcept : from_(std::exchange(other.from_, nullptr)), bytes_(other.bytes_) {}
    Share& operator=(Share&& other) noexcept {
      std::swap(from_, other.from_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Share();

   private:
    friend class Allowance;
    Share(Allowance& from, size_t bytes) : from_(&from), bytes_(bytes) {}

    Allowance* from_ = nullptr;
    size_t bytes_ = 0;
  };

  explicit Allowance(size_t bytes) : bytes_(bytes) {}

  size_t bytes() const { return bytes_; }
  // More than there is can be had when nothing else is taken. `spare_bytes` must be left over.
  std::optional<Share> TryTake(size_t bytes, size_t spare_bytes = 0);
  // The same, but waits for them.
  Share Take(size_t bytes, const CancelToken& cancel);

 private:
  size_t bytes_;
  std::mutex mutex_;
  std::condition_variable given_back_;
  size_t taken_ = 0;
};

// The threads and the memory of all that a run has on its way to or from remote stores. Safe to share between threads.
class Transfers {
 public:
  explicit Transfers(size_t bytes) : ahead(bytes / 8 * 3), sending(bytes / 8 * 3), held(bytes / 4) {}
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  // Runs `work` on another thread. It must not wait for other work that was started here.
  std::future<void> Start(std::move_only_function<void()> work);

  Allowance ahead;    // Fetched before it is asked for.
  Allowance sending;  // Parts that are being sent.
  Allowance held;     // What waits to be sent.

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> waiting_;
  size_t idle_ = 0;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

// What each remote store is made with.
struct RemoteOptions {
  // Stops transfers, and waits between tries. Other calls still get one try, so that a run can tidy up.
  const CancelToken* cancel;
  std::shared_ptr<Transfers> transfers;
};

}  // namespace penstock
