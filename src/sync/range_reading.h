#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <semaphore>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "store/remote/transfers.h"
#include "sync/file_copy.h"

namespace penstock {

struct ByteRange {
  int64_t offset = 0;
  int64_t bytes = 0;
};

struct StoredFile {
  Store& store;
  const std::string& path;
  const Entry& entry;

  // The store's own checksum, if it has one that Digest can compute too; or else an empty string.
  std::string Checksum() const;
};

// Shares out the workers, the memory and the bandwidth of one list of copies. Safe to share between threads.
class RangePool {
 public:
  RangePool(const CopyOptions& options, size_t workers, int64_t total_bytes, const CancelToken& cancel);

  // Ranges that cover a file, each starting at a multiple of all the steps. A step of 0 allows only one range.
  std::vector<ByteRange> Cut(int64_t bytes, std::initializer_list<int64_t> steps) const;
  // Calls `work` with the index of each range, on as many threads as befits their share of all the bytes.
  void ForEach(const std::vector<ByteRange>& ranges, const std::function<void(size_t)>& work);

  // How much of a store's file to read at a time.
  int64_t ChunkBytes(const Store& store) const;
  Allowance::Share TakeMemory(int64_t bytes) { return memory_.Take(bytes, *cancel_); }
  // Waits until the limit on bandwidth allows for so many more bytes. Throws once the run is cancelled.
  void Admit(int64_t bytes);
  bool limited() const { return bytes_per_second_ > 0; }

 private:
  size_t workers_;
  int64_t total_bytes_;
  int64_t bytes_per_second_;
  const CancelToken* cancel_;
  std::counting_semaphore<> places_;
  Allowance memory_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point admitted_until_;
};

// Reads one range from its start to its end. The caller takes the memory for a chunk.
class RangeReader {
 public:
  // Reading this machine's disks only to compare them is not held to the limit on bandwidth.
  enum class Purpose : uint8_t { kCopy, kCheck };

  RangeReader(RangePool& pool, const StoredFile& file, ByteRange range, int64_t chunk_bytes, Purpose purpose);

  // The next chunk, which lasts until the next call. Empty at the end.
  std::string_view Next();

 private:
  RangePool* pool_;
  std::unique_ptr<InputFile> input_;
  ByteRange left_;
  int64_t chunk_bytes_;
  bool counts_;
  Buffer buffer_;
};

}  // namespace penstock
