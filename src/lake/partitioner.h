#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/batch.h"
#include "core/column_builder.h"

namespace penstock {

struct PartitionColumn {
  size_t index;  // Within a batch.
  std::string name;
};

// Groups the rows of batches by partition. For one thread at a time.
class Partitioner {
 public:
  struct Group {
    uint32_t partition;
    std::span<const uint32_t> rows;  // Rising.
  };

  // `number_of` gives the number of a partition from its path, such as "year=2020/month=1". The numbers are dense.
  Partitioner(std::vector<PartitionColumn> columns, UnfitRule unfit,
              std::function<uint32_t(const std::string& path)> number_of);

  // The result lasts until the next call. Throws for a value that no directory name can hold.
  const std::vector<Group>& GroupRows(const Batch& batch);

  // How many such values were taken as NULL instead.
  int64_t nulled() const { return nulled_; }

 private:
  struct Route {
    uint32_t partition = 0;
    uint32_t nulled = 0;
  };
  struct KeyHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    size_t operator()(std::string_view key) const;
  };

  struct Recent {
    uint64_t word = 0;
    uint32_t size = ~uint32_t{0};
    Route route;
  };
  static constexpr int kRecentBits = 12;

  Route RouteOf(const Batch& batch, size_t row);
  Route LookUp(std::string_view key, const Batch& batch, size_t row);
  // At least eight bytes can be read at the result.
  std::string_view KeyOf(const Batch& batch, size_t row);
  Route FindRoute(const Batch& batch, size_t row) const;

  std::vector<PartitionColumn> columns_;
  UnfitRule unfit_;
  std::function<uint32_t(const std::string&)> number_of_;
  std::unordered_map<std::string, Route, KeyHash, std::equal_to<>> routes_;
  std::vector<Recent> recent_{size_t{1} << kRecentBits};  // A cache of those whose keys fit a word.
  Buffer key_;
  std::vector<uint32_t> partition_of_row_;
  std::vector<uint32_t> cursors_;  // By partition. All are zero between calls.
  std::vector<uint32_t> rows_;
  std::vector<Group> groups_;
  int64_t nulled_ = 0;
};

}  // namespace penstock
