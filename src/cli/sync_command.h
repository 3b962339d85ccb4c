#pragma once

#include "cli/arguments.h"
#include "core/cancel.h"
#include "sync/file_copy.h"

namespace penstock {

// `migrate` moves its files in the same way.
CopyOptions CopyOptionsFrom(const Arguments& arguments, size_t memory_bytes);
std::string DescribeCopyProgress(const CopyProgress& progress, double seconds);

void RunSyncCommand(const Arguments& arguments, const CancelToken& cancel);

}  // namespace penstock
