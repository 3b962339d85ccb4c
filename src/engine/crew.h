#pragma once

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/pass.h"

namespace penstock {

// A job's workers, each a thread with one of the source's readers. They go through the tables in order: a worker that
// finds no split left in one starts on the next, unless the tables must be written one at a time.
class Crew {
 public:
  struct Table {
    Route route;
    TableReport* report;
    std::unique_ptr<Pass> pass{};
    std::optional<Receipt> receipt{};
    int workers = 0;  // Those now at work on it.
    bool done = false;
  };

  enum class Pace : uint8_t { kOverlapping, kOneAtATime };

  // The source must have been opened with `cancel`, which the crew cancels to stop it. All must outlive the crew.
  Crew(std::vector<Table>& tables, Pace pace, const ValueRules& rules, Progress& progress, CancelToken& cancel);

  // Reads every table. Each then has a receipt, but for the last to be read, which is left to be finished once the
  // source has been closed. Adds to the report's times and warnings. Throws the first thing that a worker threw.
  void ReadAll(Source& source, int workers, Report& report);

 private:
  struct Task {
    Table* table;
    size_t split;
  };

  void Work(Source& source, int number);
  std::optional<Task> Take(int worker);
  void Leave(Table& table, Waits& waits);
  void Fail();

  std::vector<Table>* tables_;
  Pace pace_;
  ValueRules rules_;
  Progress* progress_;
  CancelToken* cancel_;

  std::mutex mutex_;  // Guards all below, and the tables' passes, workers and `done`.
  std::condition_variable changed_;
  size_t first_open_ = 0;
  size_t unread_;
  std::vector<std::unique_ptr<CancelToken>> tokens_;
  std::vector<bool> connected_;
  int took_part_ = 0;
  std::exception_ptr failure_;
  std::string why_fewer_;
  Waits waits_;
};

}  // namespace penstock
