#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/column_plan.h"
#include "engine/job.h"

namespace penstock {

// What one pass learns for the next.
struct Lessons {
  std::vector<Evidence> evidence;  // For each column.
  int64_t survey_rows = 0;         // How far the last pass read.
};

// One try at moving all rows from a source to a sink, on as many threads as the plan has workers.
//
// The first batch to arrive decides the types that were open. If a later value outgrows one, the pass stops writing
// and only surveys, so that one restart mends many columns. It reads at least twice as far as the pass before it,
// which bounds the work of all passes together to a few times that of one.
class Pass {
 public:
  // The source must have been opened with `cancel`, which the pass cancels to stop it. All must outlive the pass.
  Pass(const Job& job, Source& source, const ReadPlan& plan, const ColumnPlan& columns, Sink& sink, Lessons& lessons,
       Progress& progress, CancelToken& cancel);

  // Adds to the report's counts and times. Returns false if a column outgrew its type.
  bool ReadAll(Report& report);
  // After a pass that read all. The source is no longer needed.
  Receipt Finish();

  const std::vector<std::optional<Target>>& targets() const { return targets_; }

 private:
  class Worker;

  void Work(int number);
  std::optional<size_t> TakeSplit(int worker);
  void EndSplit(size_t split, int64_t rows);
  // Gives the worker's builder its targets and returns its lane, deciding the types first if no one has.
  std::unique_ptr<Lane> Join(BatchBuilder& builder);
  void OpenWriter();
  void Learn(BatchBuilder& builder);
  void Survey();
  void Fail();

  const Job* job_;
  Source* source_;
  const ReadPlan* plan_;
  const ColumnPlan* columns_;
  Sink* sink_;
  Lessons* lessons_;
  Progress* progress_;
  CancelToken* cancel_;
  std::atomic<bool> outgrown_ = false;

  std::mutex mutex_;  // Guards all below, and the lessons.
  std::vector<std::unique_ptr<CancelToken>> worker_tokens_;
  std::vector<bool> connected_;
  size_t next_split_ = 0;
  std::vector<size_t> ended_before_writer_;
  double total_share_ = 0;
  double ended_share_ = 0;
  int64_t ended_rows_ = 0;
  std::vector<std::optional<Target>> targets_;
  std::unique_ptr<Writer> writer_;
  std::exception_ptr failure_;
  bool survey_over_ = false;
  std::vector<Changes> changes_;
  std::string why_fewer_;
  double source_seconds_ = 0;
  double sink_seconds_ = 0;
};

}  // namespace penstock
