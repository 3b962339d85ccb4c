#pragma once

#include <atomic>
#include <chrono>

#include "core/error.h"

namespace penstock {

// Asks work to stop. Safe to share between threads; Cancel() is also safe in a signal handler.
// A token counts as cancelled when its parent does. The parent must outlive it.
class CancelToken {
 public:
  // No wait may go longer than this without looking at its token.
  static constexpr std::chrono::milliseconds kCheckInterval{20};

  constexpr CancelToken() = default;
  explicit CancelToken(const CancelToken* parent) : parent_(parent) {}

  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  bool cancelled() const {
    return cancelled_.load(std::memory_order_relaxed) || (parent_ != nullptr && parent_->cancelled());
  }

  void ThrowIfCancelled() const {
    if (cancelled()) throw Error(ErrorKind::kCancelled, "cancelled");
  }

 private:
  const CancelToken* parent_ = nullptr;
  std::atomic<bool> cancelled_{false};
};

}  // namespace penstock
