#include "lake/file_source.h"

#include <algorithm>
#include <format>
#include <limits>

#include "core/parallel.h"
#include "core/text.h"
#include "lake/describe.h"
#include "lake/file_reader.h"

namespace penstock {
namespace {

// Blocks go together until they have this much.
constexpr int64_t kSplitRows = 100'000;
constexpr int64_t kSplitBytes = int64_t{8} << 20;

void RefuseSql(const Selection& selection, const std::string& path) {
  const auto refuse = [](bool given, std::string_view what, std::string hint) {
    if (!given) return;
    throw Error(ErrorKind::kUsage, std::format("{} is for databases, and the source is files", what))
        .WithHint(std::move(hint));
  };
  refuse(!selection.table.empty(), "--table", "the path names the table; for a SQLite file, write sqlite:" + path);
  refuse(!selection.query.empty(), "--query",
         "--columns and --limit work on files; for a SQLite file, write sqlite:" + path);
  refuse(!selection.where.empty(), "--where", "a glob chooses partitions, as in 'orders/year=202[45]'");
  refuse(!selection.expressions.empty(), "--partition-by NAME=SQL", "partition by a column that the files have");
}

class FileSource final : public Source {
 public:
  FileSource(FileOrigin origin, const CancelToken& cancel) : origin_(std::move(origin)), cancel_(&cancel) {}

  std::vector<Listing> List() override { return ListFiles(*origin_.store, origin_.path, *origin_.format); }

  ReadPlan Plan(const Selection& selection, const ReadOptions& options) override {
    RefuseSql(selection, origin_.path);
    const FoundFiles found = FindFiles(*origin_.store, origin_.path, *origin_.format);
    scan_.set = InspectFiles(*origin_.store, found.files, *origin_.format, *cancel_);
    scan_.merged = MergeSchemas(scan_.set, found, selection.columns);
    ReadPlan plan{.name = origin_.path,
                  .schema = scan_.merged.schema,
                  .moment = "the files as they were at the start",
                  .warnings = found.warnings,
                  .table = found.name};
    CutIntoSplits(selection.limit.value_or(std::numeric_limits<int64_t>::max()), plan);
    plan.method = std::format("from {}, in {}", FormatCount(std::ssize(found.files), "file"),
                              FormatCount(std::ssize(plan.splits), "piece"));
    ChooseWorkers(options, plan);
    if (!selection.split_by.empty())
      plan.warnings.emplace_back("--split-by was not used, because files split by themselves");
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int, const CancelToken& cancel) override {
    return MakeFileReader(*origin_.store, *origin_.format, scan_, cancel);
  }

 private:
  void CutIntoSplits(int64_t limit, ReadPlan& plan) {
    int64_t left = limit;
    for (size_t file = 0; file < scan_.set.files.size(); ++file) {
      const std::vector<FileSummary::Block>& blocks = scan_.set.files[file].blocks;
      int64_t rows_before = 0;
      for (size_t block = 0; block < blocks.size() && left > 0;) {
        FileScan::Part part{file, block};
        for (int64_t bytes = 0; block < blocks.size() && part.rows < kSplitRows && bytes < kSplitBytes; ++block) {
          part.rows += blocks[block].rows;
          bytes += blocks[block].bytes;
        }
        part.rows = std::min(part.rows, left);
        if (part.rows > 0) AddSplit(part, rows_before, plan);
        rows_before += part.rows;
        left -= part.rows;
      }
    }
    if (plan.splits.empty()) AddSplit({}, 0, plan);
    plan.estimated_rows = limit - left;
  }

  void AddSplit(const FileScan::Part& part, int64_t rows_before, ReadPlan& plan) {
    const std::string& path = scan_.set.files[part.file].path;
    const std::string label =
        rows_before == 0 ? path : std::format("{} after its row {}", path, FormatCount(rows_before));
    plan.splits.push_back({std::format("read {} of {}", FormatCount(part.rows, "row"), label), label,
                           static_cast<double>(std::max<int64_t>(part.rows, 1))});
    scan_.parts.emplace(plan.splits.back().statement, part);
  }

  void ChooseWorkers(const ReadOptions& options, ReadPlan& plan) const {
    int64_t working_bytes = 1;
    for (const FileSet::File& file : scan_.set.files) {
      for (const FileSummary::Block& block : file.blocks) working_bytes = std::max(working_bytes, block.working_bytes);
    }
    // The sink needs the rest.
    const int64_t room = std::max<int64_t>(1, static_cast<int64_t>(origin_.memory_bytes / 4) / working_bytes);
    const int64_t wanted = std::min<int64_t>(options.Workers(std::min(UsableCores(), 16)), std::ssize(plan.splits));
    plan.workers = static_cast<int>(std::min(wanted, room));
    if (room < wanted) plan.method += ", no more at once than --memory has room for";
  }

  FileOrigin origin_;
  const CancelToken* cancel_;
  FileScan scan_;
};

}  // namespace

SourceOpener FilesOpener(FileOrigin origin) {
  return
      [origin = std::move(origin)](const CancelToken& cancel) { return std::make_unique<FileSource>(origin, cancel); };
}

}  // namespace penstock
