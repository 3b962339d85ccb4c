#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/cancel.h"
#include "store/store.h"
#include "sync/details.h"

namespace penstock {

struct FileCopy {
  std::string from;
  std::string to;  // Its directory exists, unless this is a dry run.
  Entry source;
  std::optional<Entry> existing{};  // The file at `to`, if there is one.
  // A kind that Digest knows, to be computed on the way; or a whole checksum, which the bytes must also have.
  std::string checksum{};
};

// What shows that a file of the right size need not be copied again.
enum class Comparison : uint8_t { kContents, kTime, kSize, kNothing };

struct CopyOptions {
  Comparison comparison = Comparison::kContents;
  Preserved preserved{};
  size_t workers = 0;  // Ranges that move at once; 0 lets the stores choose.
  size_t buffer_bytes = size_t{256} << 20;
  int64_t bytes_per_second = 0;  // 0 is no limit.
  size_t most_failures = 0;      // Files that may fail by themselves before the rest are given up.
  bool dry_run = false;
};

// Any thread may read it.
struct CopyProgress {
  std::atomic<int64_t> bytes = 0;  // Of files, and ranges, that are settled.
  std::atomic<int64_t> expected_bytes = 0;
};

enum class CopyOutcome : uint8_t { kUnchanged, kDetailsChanged, kCopied, kFailed };

struct CopyResult {
  std::vector<CopyOutcome> outcomes;          // One for each file.
  std::map<size_t, std::string> checksums{};  // Of the copied files that asked for one.
  std::map<size_t, Error> failures{};
  std::set<std::string> warnings{};
};

// Makes each `to` the same as its `from`. A file appears only when it is whole and checked, and all are durable on
// return. A failure that is not let pass stops the rest and is thrown; the files that had appeared by then stay.
CopyResult CopyFiles(Store& from, Store& to, std::span<const FileCopy> files, const CopyOptions& options,
                     CopyProgress& progress, const CancelToken& cancel);

}  // namespace penstock
