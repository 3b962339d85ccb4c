#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/sink.h"
#include "format/format.h"
#include "lake/journal.h"
#include "lake/table_shape.h"
#include "store/store.h"

namespace penstock {

// Where files are to be written, and how. The store and the format must outlive the sink.
struct FileDestination {
  Store* store;
  const Format* format;
  std::string path;
  std::function<void(const std::string&)> notify;  // Tells the user of a wait.
  // What a catalog says of a table. That holds in every mode, whatever the directory's own state and files say.
  std::optional<ExistingTable> defined{};
  // Sees a table's change last, and may add to its state. If it throws, nothing is committed.
  std::function<void(Change&)> before_commit{};
  // Is put around each of a table's writers.
  std::function<std::unique_ptr<Writer>(std::unique_ptr<Writer>, const Schema&)> check{};
};

// Each of these waits for any other writer, and throws if the destination does not suit the mode.

// A Hive-style table directory.
std::unique_ptr<Sink> OpenTableSink(const FileDestination& destination, const WriteOptions& options,
                                    const CancelToken& cancel);

// One file, with the rows in the source's order.
std::unique_ptr<Sink> OpenFileSink(const FileDestination& destination, const WriteOptions& options,
                                   const CancelToken& cancel);

// The same, on standard output.
std::unique_ptr<Sink> OpenPipeSink(const FileDestination& destination, const WriteOptions& options,
                                   const CancelToken& cancel);

// Throws unless the process may open enough files to write so many tables in one job.
void RequireOpenFiles(size_t tables);

// Whichever of those the path calls for; or, with `tables`, a table directory for each inside it.
Sinks OpenFileSinks(const FileDestination& destination, const std::vector<TableName>& tables,
                    const WriteOptions& options, const CancelToken& cancel);

}  // namespace penstock
