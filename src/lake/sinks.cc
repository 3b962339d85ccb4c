#include "lake/sinks.h"

#include "core/text.h"
#include "lake/table_family.h"

namespace penstock {

Sinks OpenFileSinks(const FileDestination& destination, const std::vector<TableName>& tables,
                    const WriteOptions& options, const CancelToken& cancel) {
  const bool one_file = Lower(destination.path).ends_with(destination.format->extension());
  if (tables.empty()) return Sinks((one_file ? OpenFileSink : OpenTableSink)(destination, options, cancel));
  if (one_file) {
    throw Error(ErrorKind::kUsage, "several tables cannot go into one file").WithHint("name their parent directory");
  }
  Sinks sinks;
  for (const TableName& table : tables) {
    FileDestination inside = destination;
    inside.path = JoinPath(destination.path, TableDirectoryName(table));
    sinks.tables.push_back(OpenTableSink(inside, options, cancel));
  }
  return sinks;
}

}  // namespace penstock
