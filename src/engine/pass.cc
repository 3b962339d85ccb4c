#include "engine/pass.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "engine/refusal.h"

namespace penstock {
namespace {

std::string DescribeWidening(const Schema& before, const Schema& after) {
  std::vector<std::string> changes;
  for (size_t i = 0; i < before.columns.size(); ++i) {
    const Column& column = after.columns[i];
    if (before.columns[i].type == column.type) continue;
    changes.push_back(Formatted("{} needs {}", column.name, column.type.ToString()));
  }
  return changes.empty() ? "a column's first values came late" : "column " + Join(changes, ", ");
}

}  // namespace

// One thread's part in a pass, from its reader to its lane.
class Pass::Worker {
 public:
  explicit Worker(Pass& pass)
      : pass_(&pass),
        route_(pass.route_),
        builder_(route_->columns.source(), pass.rules_, route_->sink->batch_limits(route_->lanes),
                 [this](BatchBuilder&) { OnBatch(); }) {
    builder_.SetTargets(pass.settled_);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // What it has seen counts also when its reading was cut short.
  ~Worker() {
    const std::scoped_lock lock(pass_->mutex_);
    pass_->Learn(builder_);
    for (size_t i = 0; const ColumnBuilder& column : builder_.columns()) pass_->changes_[i++] += column.changes();
  }

  double sink_seconds() const { return sink_seconds_; }

  void Read(Reader& reader, size_t split) {
    split_ = split;
    split_rows_ = 0;
    reader.Read(route_->plan->splits[split], builder_);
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
    try {
      ThrowIfRefused(builder_, batch_, route_->columns, route_->plan->splits[split_], split_rows_);
    } catch (const Error& error) {
      throw UnfitValue(error, route_->plan->table);
    }
    const auto rows = static_cast<int64_t>(builder_.rows());
    split_rows_ += rows;
    pass_->rows_ += rows;
    pass_->progress_->rows += rows;
    if (outgrown || pass_->outgrown_) return pass_->Survey();
    const Stopwatch sink_time;
    lane_->Write(batch_, split_);
    sink_seconds_ += sink_time.seconds();
  }

  Pass* pass_;
  const Route* route_;
  BatchBuilder builder_;
  std::unique_ptr<Lane> lane_;
  Batch batch_;
  size_t split_ = 0;
  int64_t split_rows_ = 0;
  double sink_seconds_ = 0;
};

Pass::Pass(const Route& route, const ValueRules& rules, Progress& progress, const CancelToken& cancel)
    : route_(&route),
      rules_(rules),
      progress_(&progress),
      cancel_(&cancel),
      changes_(route.plan->schema.columns.size()) {
  Lessons& lessons = *route.lessons;
  if (route.plan->schema != lessons.studied) lessons.evidence.assign(changes_.size(), {});
  lessons.studied = route.plan->schema;
  // A type that the source has guessed from a sample needs no other, and its reader must know how to take each field.
  settled_ = route.columns.known();
  const std::vector<std::optional<Target>> likely = route.columns.Decide(lessons.evidence);
  for (size_t i = 0; const Column& column : route.columns.source().columns) {
    if (column.typing == Typing::kHinted && column.source_type.empty()) settled_[i] = likely[i];
    ++i;
  }
  for (const Split& split : route.plan->splits) total_share_ += split.share;
  Expect(route.plan->estimated_rows.value_or(0));
}

std::optional<size_t> Pass::TakeSplit() {
  const size_t split = next_split_++;
  return split < route_->plan->splits.size() ? std::optional(split) : std::nullopt;
}

void Pass::Work(Reader& reader, size_t split, Waits& waits) {
  const Stopwatch working;
  Worker worker(*this);
  for (std::optional<size_t> next = split; next; next = TakeSplit()) worker.Read(reader, *next);
  worker.Close();
  waits.encoding_seconds += worker.sink_seconds();
  waits.source_seconds += working.seconds() - worker.sink_seconds();
}

void Pass::Withdraw() {
  const ColumnPlan& columns = route_->columns;
  const std::vector<std::optional<Target>> wider = columns.Decide(route_->lessons->evidence);
  if (wider == targets_) throw Error(ErrorKind::kData, "no type holds all of a column's values");
  progress_->notify(Formatted("starting {}again, because {}", route_->alone ? "" : route_->plan->name + ' ',
                              DescribeWidening(columns.Typed(targets_), columns.Typed(wider))));
  writer_->Withdraw();
  writer_.reset();
  progress_->rows -= rows_;
  Expect(0);
}

Receipt Pass::Finish(TableReport& report, Waits& waits) {
  const Stopwatch finishing;
  if (!writer_) OpenWriter();
  Receipt receipt = std::exchange(writer_, nullptr)->Finish();
  waits.encoding_seconds += finishing.seconds() - receipt.io_seconds;
  waits.destination_seconds += receipt.io_seconds;

  const ColumnPlan& columns = route_->columns;
  report.rows = rows_;
  report.plan = *route_->plan;
  report.plan.schema = columns.Typed(targets_);
  for (size_t i = 0; i < changes_.size(); ++i) {
    const auto note = [&](int64_t Changes::* count, std::string_view what) {
      if (changes_[i].*count == 0) return;
      report.changes.*count += changes_[i].*count;
      report.warnings.push_back(Formatted("column {}: {} {}", columns.source().columns[i].name,
                                          FormatCount(changes_[i].*count, "value"), what));
    };
    note(&Changes::rounded, "lost digits to --cast");
    note(&Changes::nulled, "did not fit and became NULL");
    note(&Changes::clamped, "did not fit and became the nearest limit");
  }
  report.warnings.append_range(report.plan.warnings);
  report.warnings.append_range(columns.Widenings(report.plan.schema, route_->lessons->evidence));
  if (const int64_t nulled = receipt.nulled_partition_values; nulled > 0) {
    report.changes.nulled += nulled;
    report.warnings.push_back(FormatCount(nulled, "partition value") + " could not name a directory and became NULL");
  }
  return receipt;
}

void Pass::EndSplit(size_t split, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  ended_rows_ += rows;
  ended_share_ += route_->plan->splits[split].share;
  Expect(static_cast<int64_t>(static_cast<double>(ended_rows_) / ended_share_ * total_share_));
}

void Pass::Expect(int64_t rows) { progress_->expected_rows += rows - std::exchange(expected_rows_, rows); }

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
  targets_ = route_->columns.Decide(route_->lessons->evidence);
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (settled_[i]) targets_[i] = settled_[i];
  }
  writer_ = route_->sink->OpenWriter(route_->columns.Typed(targets_), route_->lanes, *cancel_);
}

void Pass::Learn(BatchBuilder& builder) {
  for (size_t i = 0; const ColumnBuilder& column : builder.columns())
    route_->lessons->evidence[i++].Merge(column.evidence());
}

void Pass::Survey() {
  constexpr int64_t kMinSurveyRows = 50'000;
  const std::scoped_lock lock(mutex_);
  int64_t& survey_rows = route_->lessons->survey_rows;
  if (!outgrown_.exchange(true)) survey_rows = std::max({2 * rows_, 2 * survey_rows, kMinSurveyRows});
  if (rows_ < survey_rows) return;
  if (route_->alone) throw SurveyOver();
  next_split_ = route_->plan->splits.size();
}

}  // namespace penstock
