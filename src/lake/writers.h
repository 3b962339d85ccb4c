#pragma once

#include <memory>
#include <vector>

#include "core/sink.h"
#include "lake/partitioner.h"
#include "lake/staging.h"

namespace penstock {

enum class RowOrder : uint8_t { kAny, kOfSplits };

// Writes one series of files. Each lane encodes its own blocks as the rows arrive.
std::unique_ptr<Writer> MakePlainWriter(std::unique_ptr<Staging> staging, RowOrder order, const CancelToken& cancel);

inline constexpr size_t kMaxPartitions = 100'000;

// Writes a series of files for each partition, in one pass. Rows wait, in memory and then on disk, until their
// partition has enough for a block, so neither memory nor the number of files grows with how the rows are interleaved.
std::unique_ptr<Writer> MakePartitionedWriter(std::unique_ptr<Staging> staging, std::vector<PartitionColumn> columns,
                                              UnfitRule unfit, int lanes, const CancelToken& cancel);

// Batches that suit those writers.
BatchLimits LimitsForFiles(size_t columns, bool partitioned, const MemoryPlan& memory);

}  // namespace penstock
