#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "sync/file_copy.h"
#include "sync/path_filter.h"

namespace penstock {

struct SyncPlace {
  Store* store;
  std::string path;
};

// For whatever in the source is neither a file nor a directory.
enum class LinkRule : uint8_t { kRefuse, kFollow, kSkip };

struct SyncChange {
  std::string_view action;  // "copy", "replace", "update" (its details only) or "delete".
  std::string path;         // From the top of the destination.
  int64_t bytes = 0;
};

struct SyncOptions {
  CopyOptions copy{};
  PathFilter filter{};
  LinkRule links = LinkRule::kRefuse;
  bool deletes = false;
  std::optional<int64_t> max_deletes{};
  size_t listing_bytes = size_t{64} << 20;  // The trees are listed and copied about this much at a time.
  std::function<void(const SyncChange&)> note = [](const SyncChange&) {};  // Called on the caller's thread.
};

struct SyncReport {
  int64_t copied = 0;
  int64_t bytes = 0;  // Of those.
  int64_t unchanged = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t skipped_links = 0;
  std::set<std::string> warnings{};
};

// Puts the contents of one directory in another, or copies one file. Nothing is deleted before all has been copied.
// After a failure, the files that were finished stay, and another run goes on from there.
SyncReport RunSync(const SyncPlace& from, const SyncPlace& to, const SyncOptions& options, CopyProgress& progress,
                   const CancelToken& cancel);

}  // namespace penstock
