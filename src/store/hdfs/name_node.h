#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/hdfs/session.h"
#include "store/store.h"

namespace penstock {

struct HdfsStatus {
  Entry entry;
  int64_t id = 0;  // Stays with the file through renames and appends.
  bool has_acl = false;
  bool encrypted = false;
  bool striped = false;  // Erasure coding.
};

struct HdfsListing {
  std::vector<Entry> entries;
  int64_t server_ms = 0;  // What the NameNode's clock had reached, or 0.
};

// How a new file is laid out and summed unless it asks otherwise.
struct HdfsDefaults {
  int64_t block_bytes = int64_t{128} << 20;
  int64_t chunk_bytes = 512;
  std::string crc = "crc32c";
};

enum class Renamed : uint8_t { kDone, kNoSource, kTargetInTheWay };

// WebHDFS's operations, by whole addresses, with their JSON read. Safe to share between threads.
class NameNode {
 public:
  NameNode(Cluster cluster, const CancelToken& cancel) : session_(std::move(cluster), cancel) {}

  HdfsSession& session() { return session_; }
  const HdfsDefaults& defaults();

  std::optional<HdfsStatus> Status(const std::string& address);
  // A file is listed as one entry with no name.
  std::optional<HdfsListing> List(const std::string& address);
  std::vector<std::string> AclEntries(const std::string& address);
  // As Digest spells it. Nothing if the server has none that we know.
  std::optional<std::string> Checksum(const std::string& address);
  void Read(const std::string& address, int64_t offset, std::span<char> into);

  // Makes its parents too, and does not mind if it is there.
  void MakeDirectory(const std::string& address);
  // kOverwrite replaces a file, or an empty directory, in one step.
  Renamed Rename(const std::string& from, const std::string& to, MoveRule rule);
  // Removes a file or an empty directory, and returns whether it is gone.
  bool Delete(const std::string& address);

 private:
  HdfsSession session_;
  std::mutex mutex_;
  std::optional<HdfsDefaults> defaults_;
  std::atomic<bool> lists_in_pages_ = true;
};

// The parameters that give a new file or directory these permissions, less the umask or by its parent's default ACL.
std::map<std::string, std::string> PermissionQuery(int permissions, const Cluster& cluster);

}  // namespace penstock
