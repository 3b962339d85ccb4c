#include "lake/sinks.h"

#include <sys/resource.h>

#include <algorithm>

#include "core/formatted.h"
#include "format/common/file_names.h"
#include "lake/table_family.h"

namespace penstock {

// Each table is held by an open file until the end. Up to 16 are published at once, each syncing up to 16 files at
// once.
void RequireOpenFiles(size_t tables) {
  const size_t needed = tables + 64 + 18 * std::min<size_t>(tables, 16);
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || needed <= limit.rlim_cur) return;
  throw Error(ErrorKind::kIo,
              Formatted("{} tables need up to {} open files, and the limit is {}", tables, needed, limit.rlim_cur))
      .WithHint("have the hard limit raised (ulimit -Hn), or copy fewer tables in one run");
}

Sinks OpenFileSinks(const FileDestination& destination, const std::vector<TableName>& tables,
                    const WriteOptions& options, const CancelToken& cancel) {
  const bool pipe = destination.path == "-";
  const bool one_file = pipe || KindOfFile(destination.path);
  if (tables.empty())
    return Sinks((pipe ? OpenPipeSink : one_file ? OpenFileSink : OpenTableSink)(destination, options, cancel));
  if (one_file) {
    throw Error(ErrorKind::kUsage, "several tables cannot go into one file").WithHint("name their parent directory");
  }
  RequireOpenFiles(tables.size());
  Sinks sinks;
  for (const TableName& table : tables) {
    FileDestination inside = destination;
    inside.path = JoinPath(destination.path, TableDirectoryName(table));
    sinks.tables.push_back(OpenTableSink(inside, options, cancel));
  }
  return sinks;
}

}  // namespace penstock
