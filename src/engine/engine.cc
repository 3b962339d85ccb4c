#include "engine/engine.h"

#include <numeric>
#include <set>

#include "core/formatted.h"
#include "core/guess_failed.h"
#include "core/parallel.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "engine/crew.h"
#include "engine/refusal.h"

namespace penstock {
namespace {

// Each worker needs room for its connection's buffers, a batch and a block.
constexpr size_t kMinWorkerBytes = size_t{16} << 20;
// Publishing a directory mostly waits for the disk, and the sooner all are published the less a kill can divide.
constexpr size_t kParallelCommits = 16;

// One run of a job, from choosing its tables to publishing them.
class Run {
 public:
  Run(const Job& job, const WriteOptions& write, const CancelToken& cancel)
      : job_(&job),
        cancel_(&cancel),
        names_(job.tables.several() ? ChooseTables(job.source(cancel)->ListTables(), job.tables)
                                    : std::vector<TableName>()),
        sinks_(job.sink ? job.sink(names_, write, cancel) : Sinks()),
        lessons_(std::max<size_t>(names_.size(), 1)) {
    sinks_.tables.resize(lessons_.size());  // A preview may have none.
    report_.tables.resize(sinks_.tables.size());
    report_.several = !names_.empty();
    report_.partition_by = write.partition_by;
    for (size_t i = 0; i < names_.size(); ++i) report_.tables[i].plan.name = names_[i].display();
    pending_ = sinks_.order;
    if (pending_.empty()) std::ranges::iota(pending_ = std::vector<size_t>(sinks_.tables.size()), 0);
    SkipDone();
  }

  Report Copy(Progress& progress) {
    // A statement that is cut short takes its transaction with it, so each try connects anew, at a new moment.
    while (!pending_.empty() && !TryCopy(progress)) {
    }
    return std::move(report_);
  }

  Report Preview() {
    if (pending_.empty()) return std::move(report_);
    std::unique_ptr<Source> source = job_->source(*cancel_);
    const std::vector<Crew::Table> tables = Plan(*source);
    report_.connections = plan_.workers;
    for (size_t i = 0; i < tables.size(); ++i) {
      const Route& route = tables[i].route;
      TableReport& report = *tables[i].report;
      NamingSource(report.plan = *route.plan, [&] {
        const std::vector<Evidence> evidence =
            route.columns.needs_values() ? Sample(std::move(source), i, route.columns) : std::vector<Evidence>();
        report.plan.schema = route.columns.Typed(route.columns.Decide(evidence));
        report.warnings = report.plan.warnings;
        report.warnings.append_range(route.columns.Widenings(report.plan.schema, evidence));
      });
    }
    return std::move(report_);
  }

 private:
  void SkipDone() {
    std::erase_if(pending_, [&](size_t table) {
      return report_.tables[table].skipped = sinks_.tables[table] && sinks_.tables[table]->already_done();
    });
  }

  Selection SelectionOf(size_t table) const {
    Selection selection = job_->selection;
    if (!names_.empty()) selection.table = names_[table].quoted();
    return selection;
  }

  // Sinks that are written side by side each keep to the share of the memory that one worker has.
  Crew::Pace pace() const {
    return sinks_.order.empty() && job_->write.partition_by.empty() ? Crew::Pace::kOverlapping
                                                                    : Crew::Pace::kOneAtATime;
  }

  void PlanRead(Source& source) {
    ReadOptions options = job_->read;
    options.max_workers = static_cast<int>(std::clamp<size_t>(job_->write.memory_bytes / kMinWorkerBytes, 1, 256));
    std::vector<Selection> selections;
    selections.reserve(pending_.size());
    for (const size_t table : pending_) selections.push_back(SelectionOf(table));
    // How a table is read may depend on the job's others, so those that an earlier run finished are planned too.
    for (size_t table = 0; table < names_.size(); ++table) {
      if (report_.tables[table].skipped) selections.push_back(SelectionOf(table));
    }
    plan_ = source.Plan(selections, options);
    report_.moment = plan_.moment;
    report_.warnings = plan_.warnings;
    if (options.workers > options.max_workers && plan_.workers == options.max_workers) {
      report_.warnings.push_back(
          Formatted("--memory has room for {} of the {} workers", plan_.workers, options.workers));
    }
  }

  // Gives the pending tables, in their order. Throws with what is wrong with all of them.
  std::vector<Crew::Table> Plan(Source& source) {
    PlanRead(source);
    if (names_.empty() && sinks_.tables.front()) {
      sinks_.tables.front()->SuggestName(plan_.tables.front().table);
      SkipDone();
    }
    std::vector<Crew::Table> tables;
    std::vector<Error> errors;
    CastChoice casts(job_->casts);
    for (size_t i = 0; i < pending_.size(); ++i) {
      const size_t table = pending_[i];
      const ReadPlan& plan = plan_.tables[i];
      Sink* const sink = sinks_.tables[table].get();
      const int lanes = pace() == Crew::Pace::kOverlapping
                            ? plan_.workers
                            : static_cast<int>(std::min<size_t>(plan_.workers, plan.splits.size()));
      try {
        ColumnPlan columns = NamingSource(plan, [&] { return ColumnPlan(*job_, plan, casts, sink); });
        tables.push_back(
            {Route{&plan, std::move(columns), sink, &lessons_[table], lanes, names_.empty()}, &report_.tables[table]});
      } catch (const Error& error) {
        const ErrorKind kind = error.kind();
        if (kind != ErrorKind::kData && kind != ErrorKind::kDestination && kind != ErrorKind::kUsage) throw;
        errors.push_back(names_.empty() ? error : AmongSeveral(error));
      }
    }
    if (!errors.empty()) throw Together(errors);
    if (pending_.size() == report_.tables.size()) casts.CheckAllUsed(report_.warnings);
    return tables;
  }

  bool TryCopy(Progress& progress) {
    CancelToken stop(cancel_);
    std::unique_ptr<Source> source = job_->source(stop);
    std::vector<Crew::Table> tables = Plan(*source);
    if (tables.empty()) return true;
    try {
      Crew(tables, pace(), {job_->write.unfit, job_->read.zone}, progress, stop)
          .ReadAll(*source, plan_.workers, report_);
    } catch (const SurveyOver&) {
      source.reset();
      cancel_->ThrowIfCancelled();
      NamingSource(plan_.tables.front(), [&] { tables.front().pass->Withdraw(); });
      return false;
    }
    source.reset();
    progress.finishing = true;
    for (Crew::Table& table : tables) {
      if (table.receipt) continue;
      table.receipt = NamingSource(*table.route.plan, [&] { return table.pass->Finish(*table.report, report_.waits); });
    }
    cancel_->ThrowIfCancelled();
    job_->before_publishing();
    Publish(tables);
    return true;
  }

  void Publish(std::vector<Crew::Table>& tables) {
    const Stopwatch committing;
    std::atomic<int64_t> committed = 0;
    try {
      ForEachInParallel(tables.size(), sinks_.order.empty() ? kParallelCommits : 1, [&](size_t i, size_t) {
        Crew::Table& table = tables[i];
        NamingSource(*table.route.plan, [&] {
          Note(table.route.sink->Commit(std::move(table.receipt).value_or(Receipt())), *table.report);
        });
        ++committed;
      });
    } catch (Error& error) {
      if (sinks_.commit || committed == 0) throw;
      throw std::move(error).WithContext(
          Formatted("after publishing {} of {} tables", committed.load(), tables.size()));
    }
    if (sinks_.commit) sinks_.commit();
    report_.waits.destination_seconds += committing.seconds();
  }

  static void Note(const Published& published, TableReport& report) {
    report.warnings.append_range(published.warnings);
    report.table = published.table;
    report.bytes = published.loaded_bytes;
    report.merged = published.merged;
    std::set<std::string_view> partitions;
    for (const Receipt::File& file : published.files) {
      report.bytes += file.bytes;
      if (!file.partition.empty()) partitions.insert(file.partition);
    }
    report.files = std::ssize(published.files);
    report.partitions = std::ssize(partitions);
  }

  // Reads the first rows of a pending table. That uses the source up, so all but the first need one of their own.
  std::vector<Evidence> Sample(std::unique_ptr<Source> source, size_t pending, const ColumnPlan& columns) const {
    std::vector<Split> splits = plan_.tables[pending].splits;
    if (!source) {
      source = job_->source(*cancel_);
      splits = source->Plan({SelectionOf(pending_[pending])}, {.workers = 1, .zone = job_->read.zone}).tables[0].splits;
    }
    BatchBuilder builder(columns.source(), {job_->write.unfit, job_->read.zone}, {},
                         [](BatchBuilder&) { throw SurveyOver(); });
    builder.SetTargets(columns.known());
    try {
      const std::unique_ptr<Reader> reader = source->OpenReader(0, *cancel_);
      for (const Split& split : splits) reader->Read(split, builder);
    } catch (const SurveyOver&) {  // It is how a reader is stopped.
    }
    std::vector<Evidence> evidence;
    for (const ColumnBuilder& column : builder.columns()) evidence.push_back(column.evidence());
    return evidence;
  }

  const Job* job_;
  const CancelToken* cancel_;
  std::vector<TableName> names_;  // Empty unless the job is for several tables.
  Sinks sinks_;
  std::vector<Lessons> lessons_;
  std::vector<size_t> pending_;  // The tables that are still to be copied, in order.
  SourcePlan plan_;              // For those.
  Report report_;
};

}  // namespace

Report RunJob(const Job& job, Progress& progress, const CancelToken& cancel) {
  try {
    return Run(job, job.write, cancel).Copy(progress);
  } catch (const GuessFailed& failure) {
    // The columns themselves may change, so the sinks are given up too, as they are after any failure.
    progress.notify(Formatted("starting again, because {}", failure.what()));
  }
  return Run(job, job.write, cancel).Copy(progress);
}

Report PreviewJob(const Job& job, const CancelToken& cancel) {
  WriteOptions write = job.write;
  write.dry_run = true;
  try {
    return Run(job, write, cancel).Preview();
  } catch (const GuessFailed&) {
    return Run(job, write, cancel).Preview();
  }
}

}  // namespace penstock
