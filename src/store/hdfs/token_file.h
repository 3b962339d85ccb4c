#pragma once

#include <string>

#include "store/hdfs/cluster.h"

namespace penstock {

// The delegation token for this cluster among those that HADOOP_TOKEN_FILE_LOCATION names, as WebHDFS takes it. Empty
// if there is none: another cluster's is never given.
std::string FindToken(const Cluster& cluster);

}  // namespace penstock
