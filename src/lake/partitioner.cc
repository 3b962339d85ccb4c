#include "lake/partitioner.h"

#include "core/formatted.h"

#define XXH_INLINE_ALL
#ifdef __SANITIZE_ADDRESS__
#define XXH_NO_INLINE_HINTS 1  // The fuzzer is built with -Og, which cannot honour them.
#endif
#include <xxhash.h>

#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "lake/partition_name.h"

namespace penstock {
namespace {

// Why no directory can stand for the value, or an empty string if one can.
std::string_view WhyUnfit(const PartitionName& name) {
  constexpr size_t kMaxNameBytes = 255;
  if (name.value == "") return "Hive's layout cannot tell the empty string from NULL";
  if (name.value == kNullPartition) return "that is how Hive's layout spells NULL";
  if (name.ToString().size() > kMaxNameBytes) return "a directory's name holds at most 255 bytes";
  return {};
}

}  // namespace

size_t Partitioner::KeyHash::operator()(std::string_view key) const { return XXH3_64bits(key.data(), key.size()); }

Partitioner::Partitioner(std::vector<PartitionColumn> columns, UnfitRule unfit,
                         std::function<uint32_t(const std::string&)> number_of)
    : columns_(std::move(columns)), unfit_(unfit), number_of_(std::move(number_of)) {}

std::string_view Partitioner::KeyOf(const Batch& batch, size_t row) {
  const auto bytes_of = [row](const Vector& column) {
    if (column.has_offsets()) return column.StringAt(row);
    return std::string_view(column.values<char>() + row * column.slot_bytes(), column.slot_bytes());
  };
  if (columns_.size() == 1) {
    const Vector& only = *batch.columns[columns_.front().index];
    // No string starts with this byte, and no other value has its length.
    return only.valid()[row] != 0 ? bytes_of(only) : std::string_view("\xff\xff\xff\0\0\0\0\0", 3);
  }
  key_.Clear();
  for (const PartitionColumn& partition_column : columns_) {
    const Vector& column = *batch.columns[partition_column.index];
    const std::string_view bytes = bytes_of(column);
    key_.AppendValue(static_cast<uint32_t>(bytes.size() + column.valid()[row]));
    CopyPadded(key_.Extend(bytes.size()), bytes.data(), bytes.size());
  }
  return key_.view();
}

Partitioner::Route Partitioner::FindRoute(const Batch& batch, size_t row) const {
  Route route;
  std::vector<std::string> names;
  for (const PartitionColumn& partition_column : columns_) {
    const Vector& column = *batch.columns[partition_column.index];
    PartitionName name{partition_column.name, std::nullopt};
    if (column.valid()[row] != 0) name.value = column.Format(row);
    if (const std::string_view why = WhyUnfit(name); !why.empty()) {
      if (unfit_ != UnfitRule::kNull) {
        throw Error(ErrorKind::kData, Formatted("column {} holds {}, which cannot name a partition: {}", name.key,
                                                Excerpt(name.value.value_or("")), why))
            .WithHint(
                "--unfit null puts such rows with the NULLs; or partition by an expression, as in --partition-by "
                "\"NAME=SQL\", which leaves the column itself in the files");
      }
      name.value.reset();
      ++route.nulled;
    }
    names.push_back(name.ToString());
  }
  route.partition = number_of_(Join(names, "/"));
  return route;
}

Partitioner::Route Partitioner::LookUp(std::string_view key, const Batch& batch, size_t row) {
  if (const auto known = routes_.find(key); known != routes_.end()) return known->second;
  const Route route = routes_.emplace(key, FindRoute(batch, row)).first->second;
  if (route.partition >= cursors_.size()) cursors_.resize(route.partition + 1);
  return route;
}

Partitioner::Route Partitioner::RouteOf(const Batch& batch, size_t row) {
  const std::string_view key = KeyOf(batch, row);
  if (key.empty() || key.size() > sizeof(uint64_t)) return LookUp(key, batch, row);
  const uint64_t word = Load<uint64_t>(key.data()) << (64 - 8 * key.size());
  Recent& recent = recent_[(word ^ word >> 32) * 0x9E3779B97F4A7C15 >> (64 - kRecentBits)];
  if (recent.word != word || recent.size != key.size()) {
    recent = {word, static_cast<uint32_t>(key.size()), LookUp(key, batch, row)};
  }
  return recent.route;
}

const std::vector<Partitioner::Group>& Partitioner::GroupRows(const Batch& batch) {
  constexpr size_t kMaxRoutes = 32768;
  if (routes_.size() > kMaxRoutes) routes_.clear();
  const auto rows = static_cast<uint32_t>(batch.rows());
  partition_of_row_.resize(rows);
  rows_.resize(rows);
  groups_.clear();
  for (uint32_t row = 0; row < rows; ++row) {
    const Route route = RouteOf(batch, row);
    nulled_ += route.nulled;
    partition_of_row_[row] = route.partition;
    if (cursors_[route.partition]++ == 0) groups_.push_back({route.partition, {}});
  }

  // A counting sort: each count becomes the place where that partition's rows start.
  uint32_t start = 0;
  for (Group& group : groups_) {
    const uint32_t count = std::exchange(cursors_[group.partition], start);
    group.rows = {rows_.data() + start, count};
    start += count;
  }
  for (uint32_t row = 0; row < rows; ++row) rows_[cursors_[partition_of_row_[row]]++] = row;
  for (const Group& group : groups_) cursors_[group.partition] = 0;
  return groups_;
}

}  // namespace penstock
