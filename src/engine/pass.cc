#include "engine/pass.h"

#include <algorithm>
#include <format>
#include <thread>

#include "core/stopwatch.h"
#include "core/text.h"
#include "engine/refusal.h"

namespace penstock {

// One thread's reading, from its connection to its lane.
class Pass::Worker {
 public:
  explicit Worker(Pass& pass)
      : pass_(&pass),
        builder_(pass.columns_->source(), {pass.job_->write.unfit, pass.job_->read.zone},
                 pass.sink_->batch_limits(pass.plan_->workers), [this](BatchBuilder&) { OnBatch(); }) {
    builder_.SetTargets(pass.columns_->known());
  }

  BatchBuilder& builder() { return builder_; }
  double sink_seconds() const { return sink_seconds_; }

  void Read(Reader& reader, size_t split) {
    split_ = split;
    split_rows_ = 0;
    reader.Read(pass_->plan_->splits[split], builder_);
    builder_.Flush();
    const Stopwatch sink_time;
    if (!lane_) {
      const std::scoped_lock lock(pass_->mutex_);
      if (!pass_->writer_) return pass_->ended_before_writer_.push_back(split);
    }
    if (!lane_) lane_ = pass_->Join(builder_);
    lane_->EndSplit(split);
    pass_->EndSplit(split, split_rows_);
    sink_seconds_ += sink_time.seconds();
  }

  void Close() {
    const Stopwatch sink_time;
    if (lane_ && !pass_->outgrown_) lane_->Close();
    sink_seconds_ += sink_time.seconds();
  }

 private:
  void OnBatch() {
    pass_->cancel_->ThrowIfCancelled();
    if (!lane_) lane_ = pass_->Join(builder_);
    bool outgrown = false;
    batch_.columns.clear();
    for (ColumnBuilder& column : builder_.columns()) {
      column.Seal();
      outgrown |= column.outgrown();
      batch_.columns.push_back(&column.vector());
    }
    ThrowIfRefused(builder_, batch_, pass_->columns_->source(), pass_->plan_->splits[split_], split_rows_);
    split_rows_ += static_cast<int64_t>(builder_.rows());
    pass_->progress_->rows += static_cast<int64_t>(builder_.rows());
    if (outgrown || pass_->outgrown_) return pass_->Survey();
    const Stopwatch sink_time;
    lane_->Write(batch_, split_);
    sink_seconds_ += sink_time.seconds();
  }

  Pass* pass_;
  BatchBuilder builder_;
  std::unique_ptr<Lane> lane_;
  Batch batch_;
  size_t split_ = 0;
  int64_t split_rows_ = 0;
  double sink_seconds_ = 0;
};

Pass::Pass(const Job& job, Source& source, const ReadPlan& plan, const ColumnPlan& columns, Sink& sink,
           Lessons& lessons, Progress& progress, CancelToken& cancel)
    : job_(&job),
      source_(&source),
      plan_(&plan),
      columns_(&columns),
      sink_(&sink),
      lessons_(&lessons),
      progress_(&progress),
      cancel_(&cancel),
      connected_(plan.workers),
      changes_(plan.schema.columns.size()) {
  for (int i = 0; i < plan.workers; ++i) worker_tokens_.push_back(std::make_unique<CancelToken>(&cancel));
  for (const Split& split : plan.splits) total_share_ += split.share;
  progress.rows = 0;
  progress.expected_rows = plan.estimated_rows.value_or(0);
}

bool Pass::ReadAll(Report& report) {
  {
    std::vector<std::jthread> others;
    for (int number = 1; number < plan_->workers; ++number) others.emplace_back([this, number] { Work(number); });
    Work(0);
  }
  if (failure_) std::rethrow_exception(failure_);
  report.source_seconds += source_seconds_;
  report.encoding_seconds += sink_seconds_;
  if (outgrown_) return false;
  cancel_->ThrowIfCancelled();
  if (!writer_) OpenWriter();

  report.rows = progress_->rows;
  report.connections = static_cast<int>(std::ranges::count(connected_, true));
  if (!why_fewer_.empty()) {
    report.warnings.push_back(
        std::format("only {} of {} connections could be used: {}", report.connections, plan_->workers, why_fewer_));
  }
  for (size_t i = 0; i < changes_.size(); ++i) {
    const auto note = [&](int64_t Changes::* count, std::string_view what) {
      if (changes_[i].*count == 0) return;
      report.changes.*count += changes_[i].*count;
      report.warnings.push_back(std::format("column {}: {} {}", columns_->source().columns[i].name,
                                            FormatCount(changes_[i].*count, "value"), what));
    };
    note(&Changes::rounded, "lost digits to --cast");
    note(&Changes::nulled, "did not fit and became NULL");
    note(&Changes::clamped, "did not fit and became the nearest limit");
  }
  return true;
}

Receipt Pass::Finish() { return writer_->Finish(); }

void Pass::Work(int number) {
  std::unique_ptr<Reader> reader;
  try {
    reader = source_->OpenReader(number, *worker_tokens_[number]);
  } catch (const std::exception& error) {
    if (number == 0) return Fail();
    const std::scoped_lock lock(mutex_);
    if (!worker_tokens_[number]->cancelled()) why_fewer_ = error.what();
    return;
  }
  const Stopwatch working;
  std::optional<Worker> worker;
  try {
    worker.emplace(*this);
    bool took_part = false;
    while (const std::optional<size_t> split = TakeSplit(number)) {
      worker->Read(*reader, *split);
      took_part = true;
    }
    if (took_part) reader->Finish();
    worker->Close();
  } catch (...) {
    Fail();
  }
  if (!worker) return;
  const std::scoped_lock lock(mutex_);
  Learn(worker->builder());
  for (size_t i = 0; const ColumnBuilder& column : worker->builder().columns()) changes_[i++] += column.changes();
  sink_seconds_ += worker->sink_seconds();
  source_seconds_ += working.seconds() - worker->sink_seconds();
}

std::optional<size_t> Pass::TakeSplit(int worker) {
  const std::scoped_lock lock(mutex_);
  if (next_split_ < plan_->splits.size()) {
    connected_[worker] = true;
    return next_split_++;
  }
  // Those still waiting for a connection are not needed, and a pooler may have none for them until we are done.
  for (size_t i = 0; i < connected_.size(); ++i) {
    if (!connected_[i]) worker_tokens_[i]->Cancel();
  }
  return std::nullopt;
}

void Pass::EndSplit(size_t split, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  ended_rows_ += rows;
  ended_share_ += plan_->splits[split].share;
  progress_->expected_rows = static_cast<int64_t>(static_cast<double>(ended_rows_) / ended_share_ * total_share_);
}

std::unique_ptr<Lane> Pass::Join(BatchBuilder& builder) {
  std::unique_lock lock(mutex_);
  if (!writer_) {
    Learn(builder);
    OpenWriter();
  }
  const std::vector<size_t> ended = std::exchange(ended_before_writer_, {});
  lock.unlock();
  builder.SetTargets(targets_);
  std::unique_ptr<Lane> lane = writer_->OpenLane();
  for (const size_t split : ended) lane->EndSplit(split);
  return lane;
}

void Pass::OpenWriter() {
  targets_ = columns_->Decide(lessons_->evidence);
  writer_ = sink_->OpenWriter(columns_->Typed(targets_), plan_->workers, *cancel_);
}

void Pass::Learn(BatchBuilder& builder) {
  for (size_t i = 0; const ColumnBuilder& column : builder.columns()) lessons_->evidence[i++].Merge(column.evidence());
}

void Pass::Survey() {
  constexpr int64_t kMinSurveyRows = 50'000;
  const std::scoped_lock lock(mutex_);
  const int64_t rows = progress_->rows;
  if (!outgrown_.exchange(true))
    lessons_->survey_rows = std::max({2 * rows, 2 * lessons_->survey_rows, kMinSurveyRows});
  if (rows < lessons_->survey_rows || cancel_->cancelled()) return;
  survey_over_ = true;
  cancel_->Cancel();
}

void Pass::Fail() {
  const std::scoped_lock lock(mutex_);
  // Whatever is thrown after the first failure, or after the survey's end, only follows from the cancelling.
  if (!failure_ && !survey_over_) failure_ = std::current_exception();
  cancel_->Cancel();
}

}  // namespace penstock
