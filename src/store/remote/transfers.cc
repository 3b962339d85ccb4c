#include "store/remote/transfers.h"

namespace penstock {

Allowance::Share::~Share() {
  if (from_ == nullptr) return;
  const std::scoped_lock lock(from_->mutex_);
  from_->taken_ -= bytes_;
  from_->given_back_.notify_all();
}

std::optional<Allowance::Share> Allowance::TryTake(size_t bytes, size_t spare_bytes) {
  const std::scoped_lock lock(mutex_);
  if (taken_ > 0 && taken_ + bytes + spare_bytes > bytes_) return std::nullopt;
  taken_ += bytes;
  return Share(*this, bytes);
}

Allowance::Share Allowance::Take(size_t bytes, const CancelToken& cancel) {
  std::unique_lock lock(mutex_);
  const auto there = [&] { return taken_ == 0 || taken_ + bytes <= bytes_; };
  while (!given_back_.wait_for(lock, CancelToken::kCheckInterval, there)) cancel.ThrowIfCancelled();
  taken_ += bytes;
  return {*this, bytes};
}

Transfers::~Transfers() {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

std::future<void> Transfers::Start(std::move_only_function<void()> work) {
  constexpr size_t kMaxThreads = 32;
  const std::scoped_lock lock(mutex_);
  std::future<void> done = waiting_.emplace_back(std::move(work)).get_future();
  if (waiting_.size() > idle_ && threads_.size() < kMaxThreads) threads_.emplace_back(&Transfers::Work, this);
  changed_.notify_one();
  return done;
}

void Transfers::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    changed_.wait(lock, [&] { return ending_ || !waiting_.empty(); });
    --idle_;
    if (waiting_.empty()) return;
    std::packaged_task<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    work();
    work = {};
    lock.lock();
  }
}

}  // namespace penstock
