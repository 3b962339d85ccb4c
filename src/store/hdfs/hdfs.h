#pragma once

#include <memory>
#include <string>

#include "store/remote/transfers.h"
#include "store/store.h"

namespace penstock {

bool IsHdfsScheme(std::string_view scheme);

// Gives hdfs:///a the default cluster, since paths cannot be joined to a root with no host. Leaves any other as it is.
std::string WithHdfsHost(const std::string& address);

// HDFS, through WebHDFS. `root` is such as hdfs://name-service or webhdfs://host:9870. New files take the block size
// and the replication of `layout`, or else those of Hadoop's configuration here, or else the cluster's.
std::unique_ptr<Store> MakeHdfsStore(const std::string& root, const FileDetails& layout, const RemoteOptions& options);

}  // namespace penstock
