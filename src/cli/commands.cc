#include "cli/commands.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "address/config.h"
#include "cli/arguments.h"
#include "cli/catalogs.h"
#include "cli/demo.h"
#include "cli/formats.h"
#include "cli/job_options.h"
#include "cli/migrate_command.h"
#include "cli/output.h"
#include "cli/places.h"
#include "cli/schema_command.h"
#include "cli/sync_command.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "db/load/database_sink.h"
#include "engine/engine.h"
#include "lake/file_source.h"
#include "lake/sinks.h"
#include "store/descriptor.h"
#include "store/pipe_store.h"

namespace penstock {
namespace {

// `format` is set to that of the files, and must outlive the sinks.
SinkOpener ChooseSink(const Arguments& arguments, const Address& destination, Stores& stores,
                      std::shared_ptr<const Format>& format, const std::function<void(const std::string&)>& notify) {
  if (!arguments.location.empty())
    throw Error(ErrorKind::kUsage, "--location is for a new table in a catalog").WithHint("leave it out");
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
  const auto [store, path] = stores.Open(std::get<FilesAddress>(destination).path);
  if (path == "-" && arguments.json && !arguments.dry_run)
    throw Error(ErrorKind::kUsage, "the rows and the report of --json cannot both go to standard output");
  CheckLayoutApplies(arguments, *store);
  format = DestinationFormat(arguments, *store, path);
  return std::bind_front(OpenFileSinks, FileDestination{store.get(), format.get(), path, notify});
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

FileOrigin OpenFiles(const Arguments& arguments, const Address& address, Stores& stores,
                     const std::shared_ptr<ReadLog>& log, const CancelToken& cancel) {
  const std::string path = FilesPath(address);
  FileOrigin origin{nullptr, SourceFormats(arguments, log), kStandardInput};
  std::error_code ignored;
  if (path == "-") {
    origin.store = MakeInputPipeStore(STDIN_FILENO, cancel);
  } else if (std::filesystem::is_fifo(path, ignored)) {
    origin.store = MakeInputPipeStore(Descriptor::Open(path, O_RDONLY).fd(), cancel);
  } else {
    Location location = stores.Open(path);
    origin.store = std::move(location.store);
    origin.path = std::move(location.path);
  }
  return origin;
}

// The job that the arguments describe, with a source only if that is a database, and no sink.
Job JobFor(const Arguments& arguments, const Address& source, const Address& destination = {}) {
  const SourceOpener database = FindDatabase(source, destination);
  Job job = JobFromArguments(arguments);
  if (database && (arguments.tables.empty() && !arguments.all_tables) == arguments.query.empty()) {
    throw Error(ErrorKind::kUsage, "a database is read with either --all-tables, --table or --query")
        .WithHint("`penstock ls` lists its tables");
  }
  if (database && (!arguments.from_format.empty() || !arguments.from_settings.empty() ||
                   !arguments.from_schema.empty() || arguments.max_rejects > 0)) {
    throw Error(ErrorKind::kUsage, "--from-... and --max-rejects are for files, and the source is a database");
  }
  if (!arguments.rejects.empty() && arguments.max_rejects == 0)
    throw Error(ErrorKind::kUsage, "--rejects needs --max-rejects, whose default allows none");
  job.source = database;
  return job;
}

void Copy(const Arguments& arguments, const CancelToken& cancel) {
  const Stopwatch running;
  Config config(arguments.config);
  const Address source = ResolveAddress(arguments.source, config);
  const Address destination = ResolveAddress(arguments.destination, config);
  if (const auto* const catalog = std::get_if<CatalogAddress>(&destination); catalog != nullptr && catalog->dump) {
    throw Error(ErrorKind::kUsage, "a dump is made of a catalog's tables")
        .WithHint("copy into catalog:DIR, and then `penstock migrate` that to the dump");
  }
  Job job = JobFor(arguments, source, destination);
  Stores stores(StoreOptionsFor(config, job.write.memory_bytes, cancel, ParseLayout(arguments)));
  const auto log = std::make_shared<ReadLog>(arguments.max_rejects);
  const std::optional<CatalogPlace> into = FindCatalog(arguments, destination, stores, cancel);
  const std::optional<CatalogPlace> from = FindCatalog(arguments, source, stores, cancel);
  if (from) job.source = CatalogSourceFor(arguments, *from, stores, log, job.write.memory_bytes);
  if (!job.source) job.source = FilesOpener(OpenFiles(arguments, source, stores, log, cancel), job.write.memory_bytes);
  job.before_publishing = [&] { SaveRejects(*log, arguments.rejects); };
  std::shared_ptr<const Format> format;
  std::optional<ProgressDisplay> display(std::in_place, arguments.quiet);
  job.read.notify = display->progress().notify;
  job.sink = into ? CatalogSinkFor(arguments, *into, job, from, stores, cancel)
                  : ChooseSink(arguments, destination, stores, format, display->progress().notify);
  Report report = arguments.dry_run ? PreviewJob(job, cancel) : RunJob(job, display->progress(), cancel);
  display.reset();
  report.warnings.append_range(log->Warnings());
  report.rejected = std::ssize(log->rejects());
  PrintCopyReport(arguments, report, running.seconds());
}

void List(const Arguments& arguments, const CancelToken& cancel) {
  Config config(arguments.config);
  const Address source = ResolveAddress(arguments.source, config);
  Stores stores(StoreOptionsFor(config, WriteOptions().memory_bytes, cancel));
  SourceOpener opener = FindDatabase(source);
  if (const auto catalog = FindCatalog(arguments, source, stores, cancel))
    opener = CatalogSourceFor(arguments, *catalog, stores, nullptr, 0);
  if (!opener) opener = FilesOpener(OpenFiles(arguments, source, stores, nullptr, cancel), 0);
  PrintListings(arguments, opener(cancel)->List());
}

void ShowSchema(const Arguments& arguments, const CancelToken& cancel) {
  Config config(arguments.config);
  const Address source = ResolveAddress(arguments.source, config);
  if (FindDatabase(source)) return ShowDatabaseSchema(arguments, JobFor(arguments, source), cancel);
  Stores stores(StoreOptionsFor(config, WriteOptions().memory_bytes, cancel));
  if (const std::optional<CatalogPlace> catalog = FindCatalog(arguments, source, stores, cancel)) {
    Job job = JobFor(arguments, source);
    job.source = CatalogSourceFor(arguments, *catalog, stores, nullptr, job.write.memory_bytes);
    return ShowCatalogSchema(arguments, std::move(job), *catalog->catalog, cancel);
  }
  const std::string path = FilesPath(source);
  if (arguments.from_schema.empty() && IsScript(arguments, path)) return ShowScriptSchema(arguments, path, cancel);
  const auto log = std::make_shared<ReadLog>();
  ShowFilesSchema(arguments, JobFor(arguments, source), OpenFiles(arguments, source, stores, log, cancel), *log,
                  cancel);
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
    case Command::kSync:
      return RunSyncCommand(arguments, cancel);
    case Command::kMigrate:
      return RunMigrateCommand(arguments, cancel);
    case Command::kDemo:
      return RunDemo(arguments.destination, cancel);
  }
}

}  // namespace penstock
