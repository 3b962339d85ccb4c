#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace penstock {

// Makes large local files durable while they are being written, on a thread of its own, so that the last fsync has
// little to wait for. It then gives their pages back: a file that takes the same few pages again and again is written
// faster than one that takes new ones, and leaves other files in the cache. Safe to share between threads.
class Flusher {
 public:
  // Says that the file has grown from `before` to `after` bytes.
  void Grown(const std::string& path, int64_t before, int64_t after);
  // Throws if any write was found to have failed. The kernel tells that only once, so a later fsync would not.
  void Check();

 private:
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, int64_t> waiting_;  // With their sizes.
  bool busy_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, so that it ends before the others do.
};

}  // namespace penstock
