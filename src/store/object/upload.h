#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "store/object/link.h"
#include "store/scratch_file.h"

namespace penstock {

// Starts the files of one bucket. A large file goes in parts, side by side, while it is being written, and a small one
// in one request. What is too little for a part waits in memory, and on this machine's disk only when very many files
// are open. Safe to share between threads; it must outlive its files.
class Uploader {
 public:
  explicit Uploader(Link& link) : link_(&link) {}

  // `aside` starts the keys of any objects that it needs meanwhile.
  std::unique_ptr<PendingFile> Begin(std::string key, std::string aside, const Tags& tags,
                                     std::optional<int64_t> bytes);

 private:
  class Upload;

  ScratchFile& scratch();

  Link* link_;
  std::mutex mutex_;
  std::optional<ScratchFile> scratch_;
};

}  // namespace penstock
