#include "engine/engine.h"

#include <format>
#include <set>

#include "core/stopwatch.h"
#include "core/text.h"
#include "engine/column_plan.h"
#include "engine/pass.h"
#include "engine/refusal.h"

namespace penstock {
namespace {

// Each worker needs room for its connection's buffers, a batch and a block.
constexpr size_t kMinWorkerBytes = size_t{16} << 20;

ReadPlan PlanRead(Source& source, const Job& job) {
  ReadOptions options = job.read;
  options.max_workers = static_cast<int>(std::clamp<size_t>(job.write.memory_bytes / kMinWorkerBytes, 1, 256));
  ReadPlan plan = source.Plan(job.selection, options);
  if (options.workers > options.max_workers && plan.workers == options.max_workers) {
    plan.warnings.push_back(std::format("--memory has room for {} of the {} workers", plan.workers, options.workers));
  }
  return plan;
}

template <class Work>
auto NamingSource(const ReadPlan& plan, Work work) {
  try {
    return work();
  } catch (Error& error) {
    if (const std::optional<RowPlace> place = error.row())
      error.AddContext(DescribeRow(plan.splits[place->split], place->row));
    error.AddContext("copying " + plan.name);
    throw;
  }
}

std::string DescribeWidening(const Schema& before, const Schema& after) {
  std::vector<std::string> changes;
  for (size_t i = 0; i < before.columns.size(); ++i) {
    const Column& column = after.columns[i];
    if (before.columns[i].type == column.type) continue;
    changes.push_back(std::format("{} needs {}", column.name, column.type.ToString()));
  }
  return changes.empty() ? "a column's first values came late" : "column " + Join(changes, ", ");
}

// Tells of each column that has not got the type that it was declared with, or whose numbers have become text.
void NoteWidened(const Schema& source, const Schema& typed, const std::vector<Evidence>& evidence,
                 std::vector<std::string>& warnings) {
  for (size_t i = 0; i < source.columns.size(); ++i) {
    const Column& from = source.columns[i];
    const Type& to = typed.columns[i].type;
    if (typed.columns[i].typing == Typing::kFirm) continue;
    const bool same_leaf = from.type.leaf() == to.leaf() || to.leaf().id == TypeId::kTimestampNanos;
    const bool as_declared = same_leaf && from.type.is_list() == to.is_list();
    const bool as_text = to.leaf().storage() == Storage::kBytes;
    if ((from.typing == Typing::kHinted && !as_declared) || (from.type.leaf().id == TypeId::kDecimal && as_text)) {
      warnings.push_back(std::format("column {} is declared {}, but is written as {} to keep every value", from.name,
                                     from.source_type, to.ToString()));
    } else if (as_text && evidence[i].saw_numbers()) {
      warnings.push_back(std::format("column {} is written as {} to keep every value, so its numbers are spelled out",
                                     from.name, to.ToString()));
    }
  }
}

void Publish(Sink& sink, Pass& pass, const CancelToken& cancel, Report& report) {
  const Stopwatch finishing;
  Receipt receipt = pass.Finish();
  cancel.ThrowIfCancelled();
  if (const int64_t nulled = receipt.nulled_partition_values; nulled > 0) {
    report.changes.nulled += nulled;
    report.warnings.push_back(FormatCount(nulled, "partition value") + " could not name a directory and became NULL");
  }
  report.encoding_seconds = std::max(0.0, report.encoding_seconds + finishing.seconds() - receipt.io_seconds);
  report.destination_seconds = receipt.io_seconds;

  const Stopwatch committing;
  const Published published = sink.Commit(std::move(receipt));
  report.destination_seconds += committing.seconds();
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

std::vector<Evidence> SampleFirstRows(Source& source, const ReadPlan& plan, const ColumnPlan& columns, const Job& job,
                                      const CancelToken& cancel) {
  struct Enough {};
  BatchBuilder builder(columns.source(), {job.write.unfit, job.read.zone}, {}, [](BatchBuilder&) { throw Enough(); });
  builder.SetTargets(columns.known());
  try {
    const std::unique_ptr<Reader> reader = source.OpenReader(0, cancel);
    for (const Split& split : plan.splits) reader->Read(split, builder);
  } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): it is how a reader is stopped.
  }
  std::vector<Evidence> evidence;
  for (const ColumnBuilder& column : builder.columns()) evidence.push_back(column.evidence());
  return evidence;
}

}  // namespace

Report RunJob(const Job& job, Progress& progress, const CancelToken& cancel) {
  const std::unique_ptr<Sink> sink = job.sink(job.write, cancel);
  Report report{.skipped = sink->already_done(), .partition_by = job.write.partition_by};
  Lessons lessons;
  Schema studied;
  // Each pass connects anew and reads from a new moment: a statement that is cut short takes its transaction with it.
  for (bool done = report.skipped; !done;) {
    CancelToken stop(&cancel);
    std::unique_ptr<Source> source = job.source(stop);
    ReadPlan plan = PlanRead(*source, job);
    sink->SuggestName(plan.table);
    if (sink->already_done()) return {.skipped = true};
    if (plan.schema != studied) lessons.evidence.assign(plan.schema.columns.size(), {});
    studied = plan.schema;
    done = NamingSource(plan, [&] {
      const ColumnPlan columns(job, plan, sink.get());
      Pass pass(job, *source, plan, columns, *sink, lessons, progress, stop);
      const bool complete = pass.ReadAll(report);
      source.reset();
      const Schema typed = columns.Typed(pass.targets());
      if (!complete) {
        cancel.ThrowIfCancelled();
        const std::vector<std::optional<Target>> wider = columns.Decide(lessons.evidence);
        if (wider == pass.targets()) throw Error(ErrorKind::kData, "no type holds all of a column's values");
        progress.notify("starting again, because " + DescribeWidening(typed, columns.Typed(wider)));
        return false;
      }
      progress.finishing = true;
      report.warnings.append_range(plan.warnings);
      report.warnings.append_range(columns.warnings());
      NoteWidened(columns.source(), typed, lessons.evidence, report.warnings);
      Publish(*sink, pass, cancel, report);
      report.plan = plan;
      report.plan.schema = typed;
      return true;
    });
  }
  return report;
}

Report PreviewJob(const Job& job, const CancelToken& cancel) {
  WriteOptions write = job.write;
  write.dry_run = true;
  const std::unique_ptr<Sink> sink = job.sink ? job.sink(write, cancel) : nullptr;
  if (sink && sink->already_done()) return {.skipped = true};
  const std::unique_ptr<Source> source = job.source(cancel);
  Report report{.plan = PlanRead(*source, job), .partition_by = job.write.partition_by};
  if (sink) sink->SuggestName(report.plan.table);
  if (sink && sink->already_done()) return {.skipped = true};
  NamingSource(report.plan, [&] {
    const ColumnPlan columns(job, report.plan, sink.get());
    const std::vector<Evidence> evidence =
        columns.needs_values() ? SampleFirstRows(*source, report.plan, columns, job, cancel) : std::vector<Evidence>();
    report.plan.schema = columns.Typed(columns.Decide(evidence));
    report.warnings = report.plan.warnings;
    report.warnings.append_range(columns.warnings());
    NoteWidened(columns.source(), report.plan.schema, evidence, report.warnings);
  });
  report.connections = report.plan.workers;
  return report;
}

}  // namespace penstock
