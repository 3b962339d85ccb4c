#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/sink.h"

// What is kept of the rows of one side of a comparison. No order of rows or of batches changes it.
namespace penstock {

// Sums of hashes, so a repeated row counts as often as it is there.
struct Tally {
  static constexpr size_t kBuckets = size_t{1} << 14;

  int64_t rows = 0;
  uint64_t keys = 0;
  std::vector<uint64_t> columns{};
  std::vector<uint64_t> buckets{};  // Of the rows, by their keys. They show where to look for a difference.
};

// The rows of some buckets. If memory has no room for all, the highest buckets are given up.
struct KeptRows {
  struct Row {
    uint64_t key;
    uint64_t hash;
    std::vector<uint64_t> hashes;     // Of its values.
    std::vector<std::string> values;  // As messages show them.
  };

  std::vector<bool> wanted;  // For each bucket. One that is given up is no longer wanted.
  size_t most_bytes;
  std::map<size_t, std::vector<Row>> rows{};
};

// The places in a batch of the columns to compare, and of the key among them.
struct Compared {
  std::vector<size_t> columns{};
  std::vector<size_t> key{};
};

// Each starts its result afresh, which must outlive it.
std::unique_ptr<Writer> MakeTallyWriter(Compared compared, Tally& tally);
std::unique_ptr<Writer> MakeKeepingWriter(Compared compared, KeptRows& kept);

}  // namespace penstock
