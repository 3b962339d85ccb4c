#include "lake/file_set.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/text.h"
#include "lake/table_listing.h"

namespace penstock {
namespace {

void Add(const FoundFile& file, FileSummary summary, FileSet& set) {
  const FileColumns& columns = summary;
  const auto shape = std::ranges::find_if(set.shapes, [&](const FileColumns& known) { return known == columns; });
  set.files.push_back({file, static_cast<size_t>(shape - set.shapes.begin()), summary.fingerprint,
                       std::move(summary.blocks), summary.notes, summary.counted});
  set.counted &= summary.counted;
  if (!summary.description.empty()) set.descriptions.insert(summary.description);
  if (shape == set.shapes.end()) set.shapes.push_back({columns, file.path});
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
    const size_t threads = std::min<size_t>(UsableCores(), summaries.size() / kFilesPerThread + 1);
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
  return std::move(with_rows.files.empty() ? empty : with_rows);
}

}  // namespace penstock
