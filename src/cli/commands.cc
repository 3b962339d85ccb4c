#include "cli/commands.h"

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
#include "cli/sources.h"
#include "cli/sync_command.h"
#include "cli/terminal.h"
#include "cli/verify_command.h"
#include "core/text.h"
#include "db/load/database_sink.h"
#include "engine/engine.h"
#include "lake/file_source.h"
#include "lake/sinks.h"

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
  const std::optional<CatalogPlace> from = OpenSource(arguments, source, job, stores, log, cancel);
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

void Dispatch(const Arguments& arguments, const CancelToken& cancel) {
  switch (arguments.command) {
    case Command::kNone:
    case Command::kVerify:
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

}  // namespace

int RunCommand(const std::vector<std::string>& words, const CancelToken& cancel) {
  constexpr int kDifferent = 3;
  const Arguments arguments = ParseArguments(words);
  if (arguments.command == Command::kVerify) return RunVerifyCommand(arguments, cancel) ? 0 : kDifferent;
  Dispatch(arguments, cancel);
  return 0;
}

}  // namespace penstock
