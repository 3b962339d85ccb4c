#include "lake/file_set.h"

#include <algorithm>
#include <map>

#include "core/parallel.h"
#include "core/text.h"
#include "format/common/guessing_format.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

const GuessingFormat* GuessingFormatOf(const FoundFile& file) {
  return dynamic_cast<const GuessingFormat*>(&*file.format);
}

void Add(const FoundFile& file, FileSummary summary, FileSet& set) {
  const FileColumns& columns = summary;
  const auto shape = std::ranges::find_if(set.shapes, [&](const FileColumns& known) { return known == columns; });
  set.files.push_back({file, static_cast<size_t>(shape - set.shapes.begin()), summary.fingerprint,
                       std::move(summary.blocks), summary.notes, summary.counted});
  set.counted &= summary.counted;
  if (!summary.description.empty()) set.descriptions.insert(summary.description);
  if (shape == set.shapes.end() && GuessingFormatOf(file) == nullptr) set.shapes.push_back({columns, file.path});
}

// Gives one shape to all the files of each format that guesses.
void PoolColumns(FileSet& set, const CancelToken& cancel) {
  std::vector<std::pair<const FileSet::File*, size_t>> blocks;
  for (const FileSet::File& file : set.files) {
    const GuessingFormat* const format = GuessingFormatOf(file);
    if (format == nullptr || !format->doubts()) continue;
    for (size_t block = 0; block < file.blocks.size(); ++block) blocks.emplace_back(&file, block);
  }
  ForEachInParallel(blocks.size(), std::clamp<size_t>(blocks.size(), 1, UsableCores()), [&](size_t item, size_t) {
    const auto [file, block] = blocks[item];
    NamingFile(file->path,
               [&] { GuessingFormatOf(*file)->Study(*file->store->Open(file->path), *file->notes, block, cancel); });
  });
  std::map<const GuessingFormat*, size_t> shapes;
  for (FileSet::File& file : set.files) {
    const GuessingFormat* const format = GuessingFormatOf(file);
    if (format == nullptr) continue;
    const auto [shape, first] = shapes.try_emplace(format, set.shapes.size());
    file.shape = shape->second;
    if (!first) continue;
    std::vector<std::string> partition_keys;
    for (const PartitionName& level : file.partition) partition_keys.push_back(level.key);
    set.shapes.push_back({format->Conclude(partition_keys), file.path});
  }
}

}  // namespace

FileSet InspectFiles(const std::vector<FoundFile>& files, const CancelToken& cancel) {
  // The summaries of all files at once could take more memory than their rows do.
  constexpr size_t kFilesAtOnce = 256;
  constexpr size_t kFilesPerThread = 16;
  FileSet with_rows;
  FileSet empty;  // Their types may be stand-ins, so they count only if there are no others.
  for (size_t first = 0; first < files.size(); first += kFilesAtOnce) {
    std::vector<FileSummary> summaries(std::min(kFilesAtOnce, files.size() - first));
    const size_t threads = std::max(files[first].store->capabilities().calls_at_once,
                                    std::min<size_t>(UsableCores(), summaries.size() / kFilesPerThread + 1));
    ForEachInParallel(summaries.size(), threads, [&](size_t item, size_t) {
      cancel.ThrowIfCancelled();
      const FoundFile& file = files[first + item];
      summaries[item] = InspectFile(*file.store, file.path, *file.format);
    });
    for (size_t file = first; FileSummary& summary : summaries) {
      FileSet& set = summary.rows > 0 ? with_rows : empty;
      Add(files[file++], std::move(summary), set);
    }
  }
  FileSet& set = with_rows.files.empty() ? empty : with_rows;
  PoolColumns(set, cancel);
  return std::move(set);
}

}  // namespace penstock
