#include "lake/file_source.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/table_choice.h"
#include "core/text.h"
#include "lake/describe.h"
#include "lake/file_reader.h"
#include "lake/partition_pruning.h"
#include "lake/table_family.h"
#include "store/pipe_store.h"

namespace penstock {
namespace {

// Blocks go together until they have this much.
constexpr int64_t kSplitRows = 100'000;
constexpr int64_t kSplitBytes = int64_t{8} << 20;

double SizeInSplits(const FileSummary::Block& block) {
  return std::max(static_cast<double>(block.rows) / kSplitRows, static_cast<double>(block.bytes) / kSplitBytes);
}

// A damaged footer may claim any size.
FileSummary::Block Together(const FileSummary::Block& a, const FileSummary::Block& b) {
  return {.rows = a.rows + std::min(b.rows, INT64_MAX - a.rows),
          .bytes = a.bytes + std::min(b.bytes, INT64_MAX - a.bytes)};
}

std::set<std::string> GuessedColumns(const FileSet& set) {
  std::set<std::string> names;
  for (const FileSet::Shape& shape : set.shapes) {
    if (shape.guessed) names.insert_range(shape.schema.names());
  }
  return names;
}

// A file's own values win over its directory's name.
bool HoldsPartitionKey(const FileSet& set, const FoundFiles& found) {
  return std::ranges::any_of(found.PartitionKeys(), [&](const std::string& key) {
    return std::ranges::any_of(
        set.shapes, [&](const FileColumns& shape) { return FindName(key, shape.schema.names()).has_value(); });
  });
}

// What penstock has recorded of a table holds for that table's files alone.
void ChooseFormatsByTable(const FileOrigin& origin, bool first_has_state, FoundFiles& found) {
  std::map<std::string, std::shared_ptr<const Format>> formats;
  for (FoundFile& file : found.files) {
    std::string table = ParentPath(file.path);
    for (size_t level = 0; level < file.partition.size(); ++level) table = ParentPath(table);
    std::shared_ptr<const Format>& format = formats[table];
    if (!format && !first_has_state && !TableState::Read(*origin.store, table)) format = file.format;
    if (!format) {
      FormatClues clues = FindFormatClues(*origin.store, file.path);
      clues.path = origin.path;
      format = origin.choose_format(clues);
    }
    file.format = format;
  }
}

// Goes by a path alone.
class PathFinder final : public TableFinder {
 public:
  explicit PathFinder(FileOrigin origin) : origin_(std::move(origin)) {}

  std::vector<Listing> List() override {
    std::shared_ptr<const Format> format;
    try {
      format = origin_.choose_format(FindFormatClues(*origin_.store, origin_.path));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kConnection) throw;
      format = origin_.choose_format({});  // A listing is how such files are found, so they must not stop one.
    }
    return ListFiles(*origin_.store, origin_.path, *format);
  }

  std::vector<Listing> ListTables() override {
    if (tables_.empty()) tables_ = ListTablesIn(*origin_.store, origin_.path);
    return tables_;
  }

  Table Find(const Selection& selection, const TimeZone& /*zone*/) override {
    if (!selection.query.empty()) {
      throw Error(ErrorKind::kUsage, "--query is for databases, and the source is files")
          .WithHint("--columns and --limit work on files; for a SQLite file, write sqlite:" + origin_.path);
    }
    FileOrigin origin = origin_;
    std::optional<TableName> name;
    if (!selection.table.empty()) {
      name = ChooseTables(ListTables(), {.names = {selection.table}}).front();
      origin.path = JoinPath(origin.path, std::ranges::find(tables_, name, &Listing::table)->name);
    }
    if (origin.path == kStandardInput) name = TableName();
    FoundFiles found = FindFilesAt(origin);
    return {origin.path, name.value_or(TableName{.name = found.name}), std::move(found)};
  }

 private:
  FileOrigin origin_;
  std::vector<Listing> tables_;
};

class FileSource final : public Source {
 public:
  FileSource(std::unique_ptr<TableFinder> finder, size_t memory_bytes, const CancelToken& cancel)
      : finder_(std::move(finder)), memory_bytes_(memory_bytes), cancel_(&cancel) {}

  std::vector<Listing> List() override { return finder_->List(); }
  std::vector<Listing> ListTables() override { return finder_->ListTables(); }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& options) override {
    SourcePlan plan{.workers = options.Workers(std::min(UsableCores(), 16)),
                    .moment = "the files as they were at the start"};
    for (const Selection& selection : selections)
      plan.tables.push_back(PlanTable(selection, options.zone, plan.workers));
    if (options.workers == 0) plan.workers = options.Workers(std::max(plan.workers, WorkersToHideWaits()));
    plan.FitWorkers();
    FitMemory(plan);
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int, const CancelToken& cancel) override { return MakeFileReader(scans_, cancel); }

 private:
  ReadPlan PlanTable(Selection selection, const TimeZone& zone, int workers) {
    const auto [path, name, found] = finder_->Find(selection, zone);
    Pruned pruned = PrunePartitions(found, selection.where, zone);
    FileScan& scan = scans_.emplace_back();
    // One that is left out still tells the columns.
    scan.set = InspectFiles(pruned.files.empty() && !found.defined ? std::vector{found.files.front()} : pruned.files,
                            *cancel_);
    if (pruned.where != selection.where && HoldsPartitionKey(scan.set, found)) {
      pruned = {found.files, selection.where};
      scan.set = InspectFiles(pruned.files, *cancel_);
    }
    const auto files = std::ssize(pruned.files);
    selection.where = pruned.where;
    if (files == 0) selection.limit = 0;
    const auto blank = [](const FileColumns& shape) { return shape.schema.columns.empty(); };
    if (!found.defined && std::ranges::all_of(scan.set.shapes, blank)) {
      throw Error(ErrorKind::kSource, path + " is empty, so its columns are not known")
          .WithHint("--from-schema gives them");
    }
    if (!selection.where.empty() || !selection.expressions.empty())
      scan.filter = std::make_unique<RowFilter>(selection, zone);
    scan.merged = MergeSchemas(scan.set, found,
                               scan.filter ? scan.filter->Needs(ColumnNames(scan.set, found)) : selection.columns);
    ReadPlan plan{.name = path, .schema = scan.merged.schema, .warnings = found.warnings, .table = name};
    if (scan.filter) plan.schema = scan.filter->Plan(plan.schema, GuessedColumns(scan.set));
    if (!selection.where.empty() && selection.limit > 0) {
      CutIntoBlocks(scan, INT64_MAX, plan);  // The filter stops it.
    } else if (scan.set.counted) {
      CutIntoSplits(scan, selection.limit.value_or(INT64_MAX), workers, plan);
    } else {
      CutIntoBlocks(scan, selection.limit, plan);
    }
    if (!selection.where.empty()) {
      plan.estimated_rows.reset();
      for (Split& split : plan.splits) {
        split.locate = [place = split.label.empty() ? path : split.label](int64_t) {
          return "a chosen row of " + place;
        };
      }
    }
    plan.method = Formatted("from {}{}{}{}, in {}", files < std::ssize(found.files) ? FormatCount(files) + " of " : "",
                            FormatCount(std::ssize(found.files), "file"), scan.set.descriptions.empty() ? "" : " ",
                            Join({std::from_range, scan.set.descriptions}, " or "),
                            FormatCount(std::ssize(plan.splits), "piece"));
    if (!selection.split_by.empty())
      plan.warnings.emplace_back("--split-by was not used, because files split by themselves");
    return plan;
  }

  void CutIntoSplits(FileScan& scan, int64_t limit, int workers, ReadPlan& plan) {
    FileSummary::Block whole;
    for (const FileSet::File& file : scan.set.files) {
      for (const FileSummary::Block& block : file.blocks) whole = Together(whole, block);
    }
    int64_t left = limit;
    for (size_t file = 0; file < scan.set.files.size(); ++file) {
      const std::vector<FileSummary::Block>& blocks = scan.set.files[file].blocks;
      int64_t rows_before = 0;
      for (size_t block = 0; block < blocks.size() && left > 0;) {
        const size_t first_block = block;
        FileSummary::Block run;
        while (block < blocks.size() && SizeInSplits(run) < 1) run = Together(run, blocks[block++]);
        // Starting within a block takes some reading, so it is cut only if workers would otherwise be idle.
        const double fair = std::round(workers * SizeInSplits(run) / std::max(1.0, SizeInSplits(whole)));
        const double pieces = run.rows > left ? 1 : std::max(1.0, std::min(fair, std::floor(SizeInSplits(run))));
        const int64_t rows = std::min(run.rows, left);
        const int64_t step = (rows - 1) / static_cast<int64_t>(pieces) + 1;
        for (int64_t skipped = 0; skipped < rows; skipped += std::min(step, rows - skipped)) {
          AddSplit(scan, {file, first_block, skipped, std::min(step, rows - skipped)}, rows_before + skipped, plan);
        }
        rows_before += rows;
        left -= rows;
      }
    }
    if (plan.splits.empty()) Add(scan, {}, {"read no rows of " + plan.name}, plan);
    plan.estimated_rows = limit - left;
  }

  // For files whose rows are not counted.
  void CutIntoBlocks(FileScan& scan, std::optional<int64_t> limit, ReadPlan& plan) {
    plan.estimated_rows = 0;
    for (size_t number = 0; number < scan.set.files.size() && !limit; ++number) {
      const FileSet::File& file = scan.set.files[number];
      for (size_t block = 0; block < file.blocks.size(); ++block) {
        const auto locate = [store = file.store, format = file.format, path = file.path, notes = file.notes,
                             block](int64_t row) {
          const std::string place = format->MakeDecoder(store->Open(path), notes)->Locate(block, row);
          return place.empty() ? path : Formatted("{} of {}", place, path);
        };
        Add(scan, {number, block, 0, INT64_MAX},
            {Formatted("read piece {} of {}", block + 1, file.path), file.path,
             static_cast<double>(file.blocks[block].bytes + 1), locate},
            plan);
        plan.estimated_rows = plan.estimated_rows.value_or(0) + file.blocks[block].rows;
      }
    }
    if (!plan.splits.empty()) return;
    plan.estimated_rows = limit;
    Add(scan, {0, 0, 0, limit.value_or(0), true}, {"read the first rows of " + plan.name}, plan);
  }

  void AddSplit(FileScan& scan, const FileScan::Part& part, int64_t rows_before, ReadPlan& plan) {
    const std::string& path = scan.set.files[part.file].path;
    const std::string label =
        rows_before == 0 ? path : Formatted("{} after its row {}", path, FormatCount(rows_before));
    Add(scan, part,
        {Formatted("read {} of {}", FormatCount(part.rows, "row"), label), label,
         static_cast<double>(std::max<int64_t>(part.rows, 1))},
        plan);
  }

  // Readers know a split by its statement, and a catalog may give one file to several tables or partitions.
  void Add(FileScan& scan, const FileScan::Part& part, Split split, ReadPlan& plan) {
    if (const int times = ++statements_[split.statement]; times > 1) split.statement += Formatted(" ({})", times);
    scan.part_of.emplace(split.statement, scan.parts.size());
    scan.parts.push_back(part);
    plan.splits.push_back(std::move(split));
  }

  // Reading small remote files is mostly waiting for them to open.
  int WorkersToHideWaits() const {
    constexpr int kFilesPerWorker = 4;
    const auto small = [](const FileSet::File& file) {
      return file.store->capabilities().remote() && file.blocks.size() == 1 &&
             file.blocks.front().bytes < kSplitBytes / 8;
    };
    int64_t files = 0;
    for (const FileScan& scan : scans_) files += std::ranges::count_if(scan.set.files, small);
    return static_cast<int>(std::min<int64_t>(files / kFilesPerWorker, 16));
  }

  void FitMemory(SourcePlan& plan) const {
    int64_t working_bytes = 1;
    for (const FileScan& scan : scans_) {
      for (const FileSet::File& file : scan.set.files) {
        for (const FileSummary::Block& block : file.blocks)
          working_bytes = std::max(working_bytes, block.working_bytes);
      }
    }
    // The sink needs the rest.
    const int64_t room = std::max<int64_t>(1, static_cast<int64_t>(memory_bytes_ / 4) / working_bytes);
    if (room >= plan.workers) return;
    plan.workers = static_cast<int>(room);
    for (ReadPlan& table : plan.tables) table.method += ", no more at once than --memory has room for";
  }

  std::unique_ptr<TableFinder> finder_;
  size_t memory_bytes_;
  const CancelToken* cancel_;
  std::map<std::string, int> statements_;
  std::deque<FileScan> scans_;
};

}  // namespace

FoundFiles FindFilesAt(const FileOrigin& origin) {
  const FormatClues clues = FindFormatClues(*origin.store, origin.path);
  const std::shared_ptr<const Format> format = origin.choose_format(clues);
  FoundFiles found = FindFiles(*origin.store, origin.path, *format);
  for (FoundFile& file : found.files) {
    file.store = origin.store;
    file.format = format;
  }
  if (!found.one_table) ChooseFormatsByTable(origin, clues.state.has_value(), found);
  return found;
}

std::unique_ptr<Source> MakeFileSource(std::unique_ptr<TableFinder> finder, size_t memory_bytes,
                                       const CancelToken& cancel) {
  return std::make_unique<FileSource>(std::move(finder), memory_bytes, cancel);
}

SourceOpener FilesOpener(FileOrigin origin, size_t memory_bytes) {
  return [origin = std::move(origin), memory_bytes](const CancelToken& cancel) {
    return MakeFileSource(std::make_unique<PathFinder>(origin), memory_bytes, cancel);
  };
}

}  // namespace penstock
