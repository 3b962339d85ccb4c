#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "sync/file_copy.h"

namespace penstock {

// Moves whole files from their hidden names into place, once they are durable. On this machine's disks it takes many at
// a time, so that they share the waits for the disk. Destroying it removes those that still wait. Safe to share between
// threads.
class Landing {
 public:
  Landing(Store& store, const Preserved& preserved) : store_(&store), preserved_(preserved) {}
  Landing(const Landing&) = delete;
  Landing& operator=(const Landing&) = delete;
  ~Landing();

  // `file` must outlive this.
  void Add(std::string aside, const FileCopy& file);
  // Moves the rest, and makes their new names durable.
  void Finish();

  // Whether some file has another owner than the one that it replaced.
  bool changed_owners() const { return changed_owners_; }

 private:
  struct Waiting {
    std::string aside;
    const FileCopy* file;
  };

  void MoveAll(std::vector<Waiting> batch);
  void Move(const Waiting& waiting);

  Store* store_;
  Preserved preserved_;
  std::mutex mutex_;
  std::vector<Waiting> waiting_;
  int64_t waiting_bytes_ = 0;
  Stopwatch since_batch_;
  std::vector<std::string> stranded_;
  std::set<std::string> directories_;
  std::atomic<bool> changed_owners_ = false;
};

}  // namespace penstock
