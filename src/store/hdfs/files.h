#pragma once

#include <memory>
#include <string>

#include "store/hdfs/name_node.h"
#include "store/remote/transfers.h"

// The files of HDFS, as Store gives them out. None may outlive `node`. Each `details` has a block size.
namespace penstock {

// Each read is one request.
std::unique_ptr<InputFile> OpenHdfsFile(NameNode& node, const std::string& address, int64_t bytes);

// `closings` counts the files that may be closed side by side, behind their writers' backs.
std::unique_ptr<PendingFile> BeginHdfsFile(NameNode& node, const std::string& address, const FileDetails& details,
                                           const RemoteOptions& options, Allowance& closings);

// Each range is a file of whole blocks, and the NameNode joins them.
std::unique_ptr<RangedFile> CreateHdfsInRanges(NameNode& node, const std::string& address, const FileDetails& details,
                                               int64_t bytes);

void SetHdfsDetails(NameNode& node, const std::string& address, const FileDetails& details);

}  // namespace penstock
