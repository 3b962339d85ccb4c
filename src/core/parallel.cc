#include "core/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "core/cancel.h"

namespace penstock {

void ForEachInParallel(size_t items, size_t threads, const std::function<void(size_t, size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto run = [&](size_t thread) {
    try {
      for (size_t item = next++; item < items; item = next++) work(item, thread);
    } catch (...) {
      next = items;
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t thread = 1; thread < std::min(items, threads); ++thread) others.emplace_back(run, thread);
    run(0);
  }
  if (failure) std::rethrow_exception(failure);
}

bool RunAbandonably(std::move_only_function<void()> call, const std::function<bool()>& give_up) {
  std::promise<void> promise;
  const std::future<void> done = promise.get_future();
  std::thread thread([call = std::move(call), promise = std::move(promise)]() mutable {
    call();
    promise.set_value();
  });
  while (done.wait_for(CancelToken::kCheckInterval) != std::future_status::ready) {
    if (!give_up()) continue;
    thread.detach();
    return false;
  }
  thread.join();
  return true;
}

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace penstock
