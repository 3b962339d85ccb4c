#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/batch_builder.h"
#include "core/cancel.h"
#include "core/schema.h"
#include "core/table_name.h"

namespace penstock {

// A column that the source computes.
struct Expression {
  std::string name;
  std::string sql;
};

// What to read: a table or a query, and which part of it.
struct Selection {
  std::string table{};
  std::string query{};
  std::vector<std::string> columns{};  // Empty for all.
  std::vector<Expression> expressions{};
  std::string where{};
  std::optional<int64_t> limit{};
  std::string split_by{};
};

struct ReadOptions {
  int workers = 0;       // 0 leaves the number to the source.
  int max_workers = 64;  // What memory allows.
  bool snapshot = true;
  TimeZone zone{};
  std::function<void(const std::string&)> notify = [](const std::string&) {};  // Tells the user of a wait.

  int Workers(int usual) const { return std::min(workers > 0 ? workers : usual, max_workers); }
};

// A part of the rows. Every row is in exactly one split.
struct Split {
  std::string statement;
  std::string label{};  // Where those rows are, for messages. Empty if it is all of them.
  double share = 1;     // Its estimated part of its table's work.
  // Says where one of its rows is, counted from 0, if the source knows better than by that number and the label.
  std::function<std::string(int64_t row)> locate{};
};

// How one table or query is read.
struct ReadPlan {
  std::string name;  // Such as "public.orders" or "the query".
  Schema schema;
  std::vector<Split> splits{};  // In the source's own order; there is at least one.
  std::optional<int64_t> estimated_rows{};
  std::string method{};  // How the rows are split, and why not if they are not.
  std::vector<std::string> warnings{};
  TableName table{};  // What a copy of it is called by default; empty for a query.
};

// How all of a job's tables are read. The workers are shared: any of them may read any split.
struct SourcePlan {
  std::vector<ReadPlan> tables{};
  int workers = 1;
  std::string moment{};  // What is promised of concurrent changes, within a table and between tables.
  std::vector<std::string> warnings{};

  // Leaves out the workers that would have nothing to read.
  void FitWorkers() {
    size_t splits = 0;
    for (const ReadPlan& table : tables) splits += table.splits.size();
    workers = static_cast<int>(std::min<size_t>(workers, splits));
  }
};

// One connection's view of the source. For one thread at a time; it must not outlive its source.
class Reader {
 public:
  virtual ~Reader() = default;

  // Appends all rows of the split to `out`, and does not flush it. Throws if it cannot be sure that it got them all.
  // It reads any table's splits, in any order, and may be given one again. After any exception the reader and its
  // source can only be destroyed.
  virtual void Read(const Split& split, BatchBuilder& out) = 0;

  // Call it after the last split. Throws if something has happened that makes what was read untrustworthy.
  virtual void Finish() {}
};

struct Listing {
  std::string name;
  std::string kind;
  std::optional<int64_t> rows{};  // May be an estimate.
  std::optional<int64_t> bytes{};
  std::optional<TableName> table{};  // Set if rows can be read from it.
  bool base_table = false;           // Wildcards take it: it is not a view or a partition, whose rows are another's.
};

// An open place that rows come from. Destroying it ends whatever it was doing, on the server too.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::vector<Listing> List() = 0;
  // What tables can be chosen from.
  virtual std::vector<Listing> ListTables() { return List(); }

  // Fixes the one moment that the readers will see, and cuts each selection into splits. Call it once.
  virtual SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) = 0;

  // May be called on several threads at once, each with its own number below the plan's `workers`. Worker 0 uses the
  // connection that planned. If another throws, the remaining workers can still read every split.
  // `cancel` must outlive the reader.
  virtual std::unique_ptr<Reader> OpenReader(int worker, const CancelToken& cancel) = 0;
};

// Connects anew each time that it is called. The token must outlive the source.
using SourceOpener = std::function<std::unique_ptr<Source>(const CancelToken&)>;

}  // namespace penstock
