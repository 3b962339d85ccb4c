#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "store/store.h"

namespace penstock {

// Where new files wait for their commit, each known by a path in its directory. On an object store nothing is at that
// path: the file is an upload to its final place, which is not yet completed. Safe to share between threads.
class StagingArea {
 public:
  StagingArea(Store& store, std::string directory) : store_(&store), directory_(std::move(directory)) {}

  const std::string& directory() const { return directory_; }
  // A directory of this machine, for what does not fit in memory.
  std::string scratch_directory() const;

  // The stream lasts until Close() or Drop(). On an object store, the file can only be put at `destined`.
  OutputStream& Create(const std::string& staged, const std::string& destined);
  void Close(const std::string& staged);
  // Waits until closed files are safe with the store.
  void Settle(std::span<const std::string> staged);
  // Makes a settled file appear, in one step.
  void Place(const std::string& staged, const std::string& path, MoveRule rule);
  // Gives up the files that are open or are uploads. The others stay in the directory.
  void Drop();

 private:
  PendingFile& Pending(const std::string& staged);
  std::unique_ptr<OutputStream> Take(const std::string& staged);

  Store* store_;
  std::string directory_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<OutputStream>> files_;
};

}  // namespace penstock
