#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/hdfs/hadoop_config.h"

namespace penstock {

struct HostAndPort {
  std::string host;
  std::string port;  // May be empty.
};

HostAndPort SplitHostAndPort(std::string_view authority);

// How to reach the cluster that an address names, and how its users want files made.
struct Cluster {
  std::string name_service{};             // Empty unless it is one.
  std::vector<HostAndPort> name_nodes{};  // Where WebHDFS may answer. At most one is active.
  bool tls = false;
  std::string user{};
  std::optional<int64_t> block_bytes{};
  std::optional<int> replication{};
  int umask = 022;
};

// That of fs.defaultFS. Throws a usage error unless it is HDFS.
std::string DefaultRoot(const HadoopConfig& config);

// `root` is such as hdfs://user@host:8020 or hdfs://name-service. Connects to nothing; throws a usage error.
Cluster FindCluster(const std::string& root, const HadoopConfig& config);

}  // namespace penstock
