#include "cli/commands.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <format>

#include "address/config.h"
#include "cli/arguments.h"
#include "cli/demo.h"
#include "cli/job_options.h"
#include "cli/output.h"
#include "cli/places.h"
#include "cli/schema_command.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "db/load/database_sink.h"
#include "engine/engine.h"
#include "format/parquet/parquet.h"
#include "lake/describe.h"
#include "lake/file_source.h"
#include "lake/sinks.h"
#include "store/local_store.h"

namespace penstock {
namespace {

std::unique_ptr<Format> ChooseFormat(const Arguments& arguments) {
  RequireName(arguments.format, {"parquet"}, "format");
  if (!arguments.compat.empty()) RequireName(arguments.compat, {"hive"}, "--compat target");
  return MakeParquetFormat({.compression = arguments.compression,
                            .compat = arguments.compat.empty() ? ParquetCompat::kCurrent : ParquetCompat::kHive});
}

// A name such as orders.csv must not become a directory of Parquet files.
void RefuseOtherFormats(const std::string& path) {
  for (const std::string_view extension :
       {".csv", ".tsv", ".txt", ".json", ".jsonl", ".orc", ".avro", ".gz", ".zst", ".db", ".sqlite"}) {
    if (!Lower(path).ends_with(extension)) continue;
    throw Error(ErrorKind::kUsage, std::format("penstock does not write {} files", extension))
        .WithHint("name a directory, or a file that ends in .parquet");
  }
}

SinkOpener ChooseSink(const Arguments& arguments, const Address& destination, Store& store, const Format& format,
                      const std::function<void(const std::string&)>& notify) {
  if (const LoadConnector database = FindLoadable(destination)) {
    if (!arguments.file_options.empty()) {
      throw Error(ErrorKind::kUsage,
                  arguments.file_options.front() + " is for files, and the destination is a database")
          .WithHint("leave it out");
    }
    return std::bind_front(OpenDatabaseSinks, DatabaseDestination{database, arguments.to_table, notify});
  }
  if (!arguments.to_table.empty()) {
    throw Error(ErrorKind::kUsage, "--to-table is for a database")
        .WithHint("files are named by the destination's path");
  }
  const std::string& path = std::get<FilesAddress>(destination).path;
  RefuseOtherFormats(path);
  return std::bind_front(OpenFileSinks, FileDestination{&store, &format, path, notify});
}

// The path of a place that is not a database.
std::string FilesPath(const Address& address) {
  const std::string& path = std::get<FilesAddress>(address).path;
  if (std::ranges::any_of(std::array{".db", ".sqlite", ".sqlite3"},
                          [&](const char* end) { return path.ends_with(end); }) &&
      std::filesystem::is_regular_file(path)) {
    throw Error(ErrorKind::kUsage, path + " looks like a SQLite database").WithHint("write sqlite:" + path);
  }
  return path;
}

// The job that the arguments describe, with its source and no sink.
Job JobWithSource(const Arguments& arguments, const Address& source, const Address& destination = {}) {
  const SourceOpener database = FindDatabase(source, destination);
  Job job = JobFromArguments(arguments);
  if (database && (arguments.tables.empty() && !arguments.all_tables) == arguments.query.empty()) {
    throw Error(ErrorKind::kUsage, "a database is read with either --all-tables, --table or --query")
        .WithHint("`penstock ls` lists its tables");
  }
  job.source = database;
  if (!database) {
    // It may throw, and GCC cleans up a half-built aggregate after its scope has ended.
    const std::string path = FilesPath(source);
    job.source = FilesOpener({MakeLocalStore(), MakeParquetFormat({}), path, job.write.memory_bytes});
  }
  return job;
}

void Copy(const Arguments& arguments, const CancelToken& cancel) {
  const Stopwatch running;
  Config config(arguments.config);
  const Address source = ResolveAddress(arguments.source, config);
  const Address destination = ResolveAddress(arguments.destination, config);
  Job job = JobWithSource(arguments, source, destination);
  const std::unique_ptr<Store> store = MakeLocalStore();
  const std::unique_ptr<Format> format = ChooseFormat(arguments);
  std::optional<ProgressDisplay> display(std::in_place, arguments.quiet);
  job.read.notify = display->progress().notify;
  job.sink = ChooseSink(arguments, destination, *store, *format, display->progress().notify);
  const Report report = arguments.dry_run ? PreviewJob(job, cancel) : RunJob(job, display->progress(), cancel);
  display.reset();
  PrintCopyReport(arguments, report, running.seconds());
}

void List(const Arguments& arguments, const CancelToken& cancel) {
  Config config(arguments.config);
  const Address source = ResolveAddress(arguments.source, config);
  const SourceOpener database = FindDatabase(source);
  PrintListings(arguments, database ? database(cancel)->List()
                                    : ListFiles(*MakeLocalStore(), FilesPath(source), *ChooseFormat(arguments)));
}

void ShowSchema(const Arguments& arguments, const CancelToken& cancel) {
  Config config(arguments.config);
  const Address source = ResolveAddress(arguments.source, config);
  if (!std::holds_alternative<FilesAddress>(source))
    return ShowDatabaseSchema(arguments, JobWithSource(arguments, source), cancel);
  const std::string path = FilesPath(source);
  if (IsScript(arguments, path)) return ShowScriptSchema(arguments, path, cancel);
  ShowFilesSchema(arguments, JobWithSource(arguments, source), *MakeLocalStore(), *ChooseFormat(arguments), cancel);
}

}  // namespace

void RunCommand(const std::vector<std::string>& words, const CancelToken& cancel) {
  const Arguments arguments = ParseArguments(words);
  switch (arguments.command) {
    case Command::kNone:
      return;
    case Command::kCopy:
      return Copy(arguments, cancel);
    case Command::kList:
      return List(arguments, cancel);
    case Command::kSchema:
      return ShowSchema(arguments, cancel);
    case Command::kDemo:
      return RunDemo(arguments.destination, cancel);
  }
}

}  // namespace penstock
