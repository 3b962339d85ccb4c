#include "sync/range_reading.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "core/parallel.h"
#include "store/digest.h"

namespace penstock {

std::string StoredFile::Checksum() const {
  if (entry.bytes == 0) return "";
  const std::string checksum = entry.checksum.empty() ? store.Checksum(path).value_or("") : entry.checksum;
  return Digest::Like(checksum) ? checksum : "";
}

RangePool::RangePool(const CopyOptions& options, size_t workers, int64_t total_bytes, const CancelToken& cancel)
    : workers_(workers),
      total_bytes_(total_bytes),
      bytes_per_second_(options.bytes_per_second),
      cancel_(&cancel),
      places_(static_cast<ptrdiff_t>(workers)),
      memory_(options.buffer_bytes) {}

std::vector<ByteRange> RangePool::Cut(int64_t bytes, std::initializer_list<int64_t> steps) const {
  constexpr int64_t kLeastRangeBytes = 32 << 20;
  constexpr int64_t kMostRanges = 1000;
  int64_t step = workers_ > 1 ? 1 : 0;
  for (const int64_t each : steps) {
    if (step == 0 || __builtin_mul_overflow(step / std::gcd(step, each), each, &step)) step = 0;
  }
  if (step == 0 || step >= bytes) return {{0, bytes}};
  const int64_t size = (std::max(kLeastRangeBytes, bytes / kMostRanges) + step - 1) / step * step;
  std::vector<ByteRange> ranges;
  for (int64_t offset = 0; offset < bytes; offset += size) ranges.push_back({offset, std::min(size, bytes - offset)});
  return ranges;
}

void RangePool::ForEach(const std::vector<ByteRange>& ranges, const std::function<void(size_t)>& work) {
  const double share =
      static_cast<double>(ranges.back().offset + ranges.back().bytes + 1) / static_cast<double>(total_bytes_ + 1);
  const auto threads = static_cast<size_t>(std::ceil(share * static_cast<double>(workers_)));
  ForEachInParallel(ranges.size(), threads, [&](size_t item, size_t) {
    places_.acquire();
    const std::unique_ptr<std::counting_semaphore<>, decltype([](auto* places) { places->release(); })> place(&places_);
    work(item);
  });
}

int64_t RangePool::ChunkBytes(const Store& store) const {
  // A request is dear, while a disk's bytes are best handled as they lie in the processor's cache.
  const int64_t usual = store.capabilities().remote() ? 8 << 20 : 256 << 10;
  const int64_t most = std::min(usual, static_cast<int64_t>(memory_.bytes() / 8));
  return limited() ? std::min(most, std::max<int64_t>(bytes_per_second_ / 4, 1024)) : most;
}

void RangePool::Admit(int64_t bytes) {
  using Clock = std::chrono::steady_clock;
  cancel_->ThrowIfCancelled();
  if (!limited() || bytes == 0) return;
  // What a slow request left unused may be made up, but only just after it.
  constexpr std::chrono::milliseconds kCredit{100};
  const std::chrono::duration<double> cost(static_cast<double>(bytes) / static_cast<double>(bytes_per_second_));
  std::unique_lock lock(mutex_);
  admitted_until_ = std::max(admitted_until_, Clock::now() - kCredit) + std::chrono::ceil<Clock::duration>(cost);
  const Clock::time_point turn = admitted_until_;
  lock.unlock();
  while (Clock::now() < turn) {
    std::this_thread::sleep_until(std::min(turn, Clock::now() + CancelToken::kCheckInterval));
    cancel_->ThrowIfCancelled();
  }
}

RangeReader::RangeReader(RangePool& pool, const StoredFile& file, ByteRange range, int64_t chunk_bytes, Purpose purpose)
    : pool_(&pool),
      left_(range),
      chunk_bytes_(chunk_bytes),
      counts_(purpose == Purpose::kCopy || file.store.capabilities().remote()) {
  // A large file that must go by in one piece is still fetched in several, ahead of the reader.
  const bool ahead = range.bytes == file.entry.bytes && range.bytes > 4 * chunk_bytes && !pool.limited();
  input_ = ahead ? file.store.Open(file.path) : file.store.OpenListed(file.path, file.entry);
}

std::string_view RangeReader::Next() {
  const int64_t bytes = std::min(chunk_bytes_, left_.bytes);
  pool_->Admit(counts_ ? bytes : 0);
  if (bytes == 0) return {};
  buffer_.Resize(bytes);
  input_->ReadAt(left_.offset, buffer_.as<char>());
  left_ = {left_.offset + bytes, left_.bytes - bytes};
  return buffer_.view();
}

}  // namespace penstock
