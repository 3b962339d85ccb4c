#pragma once

#include <sys/stat.h>

#include <map>
#include <mutex>
#include <string>

#include "store/store.h"

namespace penstock {

// The times, permissions and owners of this machine's files. Safe to share between threads.
class LocalDetails {
 public:
  FileDetails From(const struct stat& status);
  void Set(const std::string& path, const FileDetails& details) const;

 private:
  std::mutex mutex_;
  std::map<uid_t, std::string> users_;
  std::map<gid_t, std::string> groups_;
};

}  // namespace penstock
