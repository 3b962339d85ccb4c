#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sync/sync.h"

namespace penstock {

// A directory of either tree, or of both.
struct DirectoryPair {
  std::shared_ptr<DirectoryPair> parent;
  std::string relative;
  std::string from;  // With links followed.
  std::optional<Entry> source;
  std::optional<Entry> existing;
  bool wanted = false;
};

// Some of the work, in the order to do it in.
struct Wave {
  std::vector<std::string> leftovers{};                       // Of runs that were killed.
  std::vector<std::shared_ptr<DirectoryPair>> directories{};  // To have, each after its parent. Some are there.
  std::vector<FileCopy> files{};
};

// What is found on the way, and dealt with at the end.
struct Findings {
  // Such as _SUCCESS and a table's own state, which must not get there before the data.
  std::vector<FileCopy> markers{};
  std::vector<std::string> extra_files{};
  std::vector<std::string> extra_directories{};  // Each after its parent.
  int64_t source_files = 0;
  int64_t skipped_links = 0;
};

// Lists two trees side by side, a bounded part at a time. It changes nothing.
class TreeWalk {
 public:
  // The places are resolved. The arguments must outlive this.
  TreeWalk(const SyncPlace& from, const SyncPlace& to, std::shared_ptr<DirectoryPair> top, const SyncOptions& options);

  bool done() const { return unlisted_.empty(); }
  Wave Next(const CancelToken& cancel);
  Findings& findings() { return findings_; }

 private:
  using Pair = std::shared_ptr<DirectoryPair>;

  void Match(const Pair& pair, std::vector<Entry> sources, const std::vector<Entry>& existing, Wave& wave);
  bool FollowLink(const DirectoryPair& pair, std::string& path, Entry& entry);
  void AddExtra(const Pair& pair, const Entry& entry, Wave& wave);
  static void Want(const Pair& pair, Wave& wave);

  const SyncPlace& from_;
  const SyncPlace& to_;
  const SyncOptions& options_;
  std::vector<Pair> unlisted_;
  Findings findings_;
};

}  // namespace penstock
