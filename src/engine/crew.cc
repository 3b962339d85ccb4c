#include "engine/crew.h"

#include <thread>

#include "core/formatted.h"
#include "engine/refusal.h"

namespace penstock {

Crew::Crew(std::vector<Table>& tables, Pace pace, const ValueRules& rules, Progress& progress, CancelToken& cancel)
    : tables_(&tables), pace_(pace), rules_(rules), progress_(&progress), cancel_(&cancel), unread_(tables.size()) {
  progress.rows = 0;
  progress.expected_rows = 0;
  for (Table& table : tables) table.pass = std::make_unique<Pass>(table.route, rules, progress, cancel);
}

void Crew::ReadAll(Source& source, int workers, Report& report) {
  connected_.resize(workers);
  for (int i = 0; i < workers; ++i) tokens_.push_back(std::make_unique<CancelToken>(cancel_));
  {
    std::vector<std::jthread> others;
    for (int number = 1; number < workers; ++number) others.emplace_back([&, number] { Work(source, number); });
    Work(source, 0);
  }
  report.waits += waits_;
  if (failure_) std::rethrow_exception(failure_);
  cancel_->ThrowIfCancelled();
  report.connections = took_part_;
  if (why_fewer_.empty()) return;
  report.warnings.push_back(Formatted("only {} of {} connections could be used: {}", took_part_, workers, why_fewer_));
}

void Crew::Work(Source& source, int number) {
  std::unique_ptr<Reader> reader;
  try {
    reader = source.OpenReader(number, *tokens_[number]);
  } catch (const std::exception& error) {
    if (number == 0) return Fail();
    const std::scoped_lock lock(mutex_);
    if (!tokens_[number]->cancelled()) why_fewer_ = error.what();
    return;
  }
  Waits waits;
  bool took_part = false;
  try {
    while (const std::optional<Task> task = Take(number)) {
      took_part = true;
      NamingSource(*task->table->route.plan, [&] {
        task->table->pass->Work(*reader, task->split, waits);
        Leave(*task->table, waits);
      });
    }
    if (took_part) reader->Finish();
  } catch (...) {
    Fail();
  }
  const std::scoped_lock lock(mutex_);
  waits_ += waits;
  took_part_ += took_part ? 1 : 0;
}

std::optional<Crew::Task> Crew::Take(int worker) {
  std::unique_lock lock(mutex_);
  while (!tokens_[worker]->cancelled()) {
    connected_[worker] = true;
    while (first_open_ < tables_->size() && (*tables_)[first_open_].done) ++first_open_;
    if (first_open_ == tables_->size()) break;
    const size_t end = pace_ == Pace::kOneAtATime ? first_open_ + 1 : tables_->size();
    for (size_t i = first_open_; i < end; ++i) {
      Table& table = (*tables_)[i];
      if (const std::optional<size_t> split = table.pass->TakeSplit()) {
        ++table.workers;
        return Task{&table, *split};
      }
    }
    // There may be more to do once a table ends, or starts again.
    changed_.wait_for(lock, CancelToken::kCheckInterval);
  }
  // Those still waiting for a connection are not needed, and a pooler may have none for them until we are done.
  for (size_t i = 0; i < connected_.size(); ++i) {
    if (!connected_[i]) tokens_[i]->Cancel();
  }
  return std::nullopt;
}

void Crew::Leave(Table& table, Waits& waits) {
  std::unique_lock lock(mutex_);
  // A worker leaves only when there is no split left, so the last has the pass to itself.
  if (--table.workers > 0) return;
  const bool outgrown = table.pass->outgrown();
  const bool last = !outgrown && --unread_ == 0;
  lock.unlock();
  if (outgrown) {
    table.pass->Withdraw();
  } else if (!last) {
    table.receipt = table.pass->Finish(*table.report, waits);
  }
  lock.lock();
  if (outgrown) table.pass = std::make_unique<Pass>(table.route, rules_, *progress_, *cancel_);
  table.done = !outgrown;
  changed_.notify_all();
}

void Crew::Fail() {
  const std::scoped_lock lock(mutex_);
  // Whatever is thrown after the first failure only follows from the cancelling.
  if (!failure_) failure_ = std::current_exception();
  cancel_->Cancel();
  changed_.notify_all();
}

}  // namespace penstock
