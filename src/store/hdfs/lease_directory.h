#pragma once

#include <memory>
#include <string>

#include "store/hdfs/name_node.h"

namespace penstock {

// Store::TryLock() for HDFS. The lock must not outlive `node`.
std::unique_ptr<StoreLock> TryHdfsLease(NameNode& node, const std::string& address);

}  // namespace penstock
