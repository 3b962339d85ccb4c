#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/column_plan.h"
#include "engine/job.h"

namespace penstock {

// What one pass learns for the next.
struct Lessons {
  std::vector<Evidence> evidence{};  // For each column.
  int64_t survey_rows = 0;           // How far the last pass read.
  Schema studied{};
};

// One table's way from its source to its sink. All that it points to must outlive its passes.
struct Route {
  const ReadPlan* plan;
  ColumnPlan columns;
  Sink* sink;
  Lessons* lessons;
  int lanes;
  // The source can be opened anew, so a survey need not read to the end of a split; it throws SurveyOver instead.
  bool alone;
};

struct SurveyOver {};

// One try at moving all rows of a table, in which any number of workers take part. Safe to share between them.
//
// The first batch to arrive decides the types that were open. If a later value outgrows one, the pass stops writing
// and only surveys, so that one restart mends many columns. It reads at least twice as far as the pass before it,
// which bounds the work of all passes together to a few times that of one.
class Pass {
 public:
  Pass(const Route& route, const ValueRules& rules, Progress& progress, const CancelToken& cancel);

  // A split that no worker has had, as long as any is worth reading.
  std::optional<size_t> TakeSplit();
  // Reads that split, and all others that it can take.
  void Work(Reader& reader, size_t split, Waits& waits);

  // The rest is for when every worker has left.
  bool outgrown() const { return outgrown_; }
  // Gives up an outgrown pass, and tells the user why there will be another.
  void Withdraw();
  // Completes the writing, and fills in what the report says of the reading.
  Receipt Finish(TableReport& report, Waits& waits);

 private:
  class Worker;

  void EndSplit(size_t split, int64_t rows);
  // Gives the worker's builder its targets and returns its lane, deciding the types first if no one has.
  std::unique_ptr<Lane> Join(BatchBuilder& builder);
  void OpenWriter();
  void Learn(BatchBuilder& builder);
  void Survey();
  void Expect(int64_t rows);

  const Route* route_;
  ValueRules rules_;
  Progress* progress_;
  const CancelToken* cancel_;
  std::vector<std::optional<Target>> settled_;  // Before any row is read.
  std::atomic<bool> outgrown_ = false;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<size_t> next_split_ = 0;

  std::mutex mutex_;  // Guards all below, and the lessons.
  std::vector<size_t> ended_before_writer_;
  double total_share_ = 0;
  double ended_share_ = 0;
  int64_t ended_rows_ = 0;
  int64_t expected_rows_ = 0;
  std::vector<std::optional<Target>> targets_;
  std::unique_ptr<Writer> writer_;
  std::vector<Changes> changes_;
};

}  // namespace penstock
