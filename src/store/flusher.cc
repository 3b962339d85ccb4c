#include "store/flusher.h"

#include <fcntl.h>
#include <unistd.h>

#include "store/descriptor.h"

namespace penstock {

void Flusher::Grown(const std::string& path, int64_t before, int64_t after) {
  constexpr int64_t kStepBytes = 16 << 20;
  if (before / kStepBytes == after / kStepBytes) return;
  const std::scoped_lock lock(mutex_);
  waiting_[path] = after / kStepBytes * kStepBytes;
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  changed_.notify_all();
}

void Flusher::Check() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !busy_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Flusher::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const auto next = waiting_.extract(waiting_.begin());
    busy_ = true;
    lock.unlock();
    std::exception_ptr failure;
    // One that cannot be opened has been published or given up.
    if (const Descriptor file(next.key(), O_RDONLY); file.is_open()) {
      if (::fdatasync(file.fd()) != 0) failure = std::make_exception_ptr(SystemError("write", file.path()));
      ::posix_fadvise(file.fd(), 0, next.mapped(), POSIX_FADV_DONTNEED);
    }
    lock.lock();
    busy_ = false;
    if (!failure_) failure_ = failure;
    changed_.notify_all();
  }
}

}  // namespace penstock
