#include "format/common/byte_stream.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace penstock {
namespace {

class Tail final : public ByteStream {
 public:
  Tail(std::unique_ptr<ByteStream> in, size_t skipped) : in_(std::move(in)), skipped_(skipped) {}

  size_t Read(std::span<char> into) override {
    while (true) {
      const size_t got = in_->Read(into);
      const size_t dropped = std::min(got, skipped_);
      skipped_ -= dropped;
      if (dropped > 0) std::memmove(into.data(), into.data() + dropped, got - dropped);
      if (got == 0 || got > dropped) return got - dropped;
    }
  }

 private:
  std::unique_ptr<ByteStream> in_;
  size_t skipped_;
};

// A ring of chunks. The thread owns those that are not filled, and the reader those that are.
class AheadStream final : public ByteStream {
 public:
  explicit AheadStream(std::unique_ptr<ByteStream> in)
      : in_(std::move(in)), thread_([this](const std::stop_token& stop) { Fill(stop); }) {}

  size_t Read(std::span<char> into) override {
    if (waiting_.empty()) {
      std::unique_lock lock(mutex_);
      freed_ = taken_;
      changed_.notify_all();
      changed_.wait(lock, [&] { return filled_ > taken_ || ended_; });
      if (filled_ > taken_) {
        waiting_ = chunks_[taken_++ % chunks_.size()].view();
      } else if (failure_) {
        std::rethrow_exception(failure_);
      }
    }
    const size_t size = waiting_.copy(into.data(), into.size());
    waiting_.remove_prefix(size);
    return size;
  }

 private:
  static constexpr size_t kStepBytes = size_t{256} << 10;

  void Fill(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!ended_ && changed_.wait(lock, stop, [&] { return filled_ - freed_ < chunks_.size(); }) &&
           !stop.stop_requested()) {
      Buffer& chunk = chunks_[filled_ % chunks_.size()];
      lock.unlock();
      size_t got = 1;
      std::exception_ptr failure;
      try {
        for (chunk.Clear(); got > 0 && chunk.size() < kStepBytes / 2; chunk.Resize(chunk.size() + got))
          got = in_->Read({chunk.Room(kStepBytes - chunk.size()), kStepBytes - chunk.size()});
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      filled_ += chunk.empty() ? 0 : 1;
      ended_ = got == 0 || failure;
      failure_ = failure;
      changed_.notify_all();
    }
  }

  std::unique_ptr<ByteStream> in_;
  std::array<Buffer, 6> chunks_;
  std::string_view waiting_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t filled_ = 0;
  size_t taken_ = 0;
  size_t freed_ = 0;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, so that it ends before the others do.
};

}  // namespace

std::string ReadHead(ByteStream&& in, size_t most) {
  std::string head(most + 16, '\0');
  size_t size = 0;
  for (size_t got = 1; got > 0 && size < most; size += got) got = in.Read(std::span(head).subspan(size));
  head.resize(std::min(size, most));
  return head;
}

std::unique_ptr<ByteStream> SkipBytes(std::unique_ptr<ByteStream> in, size_t bytes) {
  return std::make_unique<Tail>(std::move(in), bytes);
}

std::unique_ptr<ByteStream> ReadAhead(std::unique_ptr<ByteStream> in) {
  return std::make_unique<AheadStream>(std::move(in));
}

class Rereadable::Reading final : public ByteStream {
 public:
  explicit Reading(Rereadable& source) : source_(&source) {}

  size_t Read(std::span<char> into) override {
    Buffer& kept = source_->kept_;
    if (at_ == kept.size()) {
      const size_t got = source_->in_->Read({kept.Room(into.size()), into.size()});
      kept.Resize(kept.size() + got);
    }
    const size_t size = kept.view().copy(into.data(), into.size(), at_);
    at_ += size;
    return size;
  }

 private:
  Rereadable* source_;
  size_t at_ = 0;
};

std::unique_ptr<ByteStream> Rereadable::Open() { return std::make_unique<Reading>(*this); }

}  // namespace penstock
