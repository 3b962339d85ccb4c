#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/cancel.h"
#include "core/column_builder.h"
#include "core/schema.h"
#include "core/table_name.h"

namespace penstock {

enum class WriteMode : uint8_t { kCreate, kAppend, kReplace, kReplacePartitions, kUpsert, kUpdate };

struct WriteOptions {
  WriteMode mode = WriteMode::kCreate;
  std::vector<std::string> partition_by{};
  std::vector<std::string> key{};  // Empty for the source's.
  std::string run_id{};
  UnfitRule unfit = UnfitRule::kError;
  int64_t file_bytes = int64_t{256} << 20;
  size_t memory_bytes = size_t{512} << 20;
  bool dry_run = false;  // Check the destination, but change nothing and take no lock.
};

// What a writer produced, as plain data.
struct Receipt {
  struct File {
    std::string staged;     // The name under which it waits.
    std::string partition;  // Such as "year=2020/month=1"; empty if there are no partitions.
    int64_t rows = 0;
    int64_t bytes = 0;
  };
  std::vector<File> files;
  int64_t nulled_partition_values = 0;
  int64_t loaded_bytes = 0;  // Sent to a database.
  double io_seconds = 0;     // Spent waiting for the destination, summed over the threads.
};

struct Merged {
  int64_t inserted = 0;
  int64_t updated = 0;
};

struct Published {
  std::vector<Receipt::File> files;
  std::vector<std::string> warnings;
  // For a database.
  std::string table{};
  int64_t loaded_bytes = 0;
  std::optional<Merged> merged{};
};

// One thread's way into a writer.
class Lane {
 public:
  virtual ~Lane() = default;

  // `split` numbers the split that the rows are from. Lanes take splits in rising order, and every split is ended;
  // one with no rows may be ended on any lane that holds none.
  virtual void Write(const Batch& batch, size_t split) = 0;
  virtual void EndSplit(size_t split) = 0;
  // Passes on what the lane still holds.
  virtual void Close() = 0;
};

// One attempt at writing the rows. Nothing that it writes is visible before its receipt is committed, and destroying
// it abandons the attempt.
class Writer {
 public:
  virtual ~Writer() = default;

  // Safe on any thread. The lane must not outlive the writer.
  virtual std::unique_ptr<Lane> OpenLane() = 0;
  // Call it after every lane has been closed and destroyed.
  virtual Receipt Finish() = 0;
  // The same, for an attempt that is given up in good order, so that its sink can begin another.
  virtual void Withdraw() {}
};

// A write to one destination, which it holds against other writers while it lives. Only Commit() changes what the
// destination's readers see.
class Sink {
 public:
  virtual ~Sink() = default;

  // Gives the source's name, to a destination that has none of its own. It comes before Accept().
  virtual void SuggestName(const TableName& /*name*/) {}

  // Whether a run with this run ID was committed before, so that there is nothing to do.
  virtual bool already_done() const = 0;

  // Checks that these columns can be written, reporting all that is wrong at once. Gives, for each, the type that the
  // destination has already fixed, if it has.
  virtual std::vector<std::optional<Type>> Accept(const Schema& schema) = 0;

  virtual BatchLimits batch_limits(int lanes) const = 0;

  // `schema` is the one accepted, with its final types. `cancel` must outlive the writer.
  virtual std::unique_ptr<Writer> OpenWriter(const Schema& schema, int lanes, const CancelToken& cancel) = 0;

  // Publishes the last writer's work, durably. If it throws, the destination is as it was, unless the error says
  // otherwise; either way it is safe to run the job again.
  virtual Published Commit(Receipt receipt) = 0;
};

// The sinks of one job.
struct Sinks {
  std::vector<std::unique_ptr<Sink>> tables{};
  // If it is not empty, the tables must be written one at a time, and committed, in this order.
  std::vector<size_t> order{};
  // If it is set, no sink's Commit() takes effect until it is called, and then all do.
  std::function<void()> commit{};

  Sinks() = default;
  explicit Sinks(std::unique_ptr<Sink> only) { tables.push_back(std::move(only)); }
  Sinks(Sinks&&) = default;
  // The first may have made the directory that the others are in, and removes it only if that is empty.
  ~Sinks() {
    while (!tables.empty()) tables.pop_back();
  }
};

// Opens a sink for each of `tables` inside the destination; or, with none, for the destination itself.
using SinkOpener = std::function<Sinks(const std::vector<TableName>& tables, const WriteOptions&, const CancelToken&)>;

}  // namespace penstock
