#include "cli/migrate_command.h"

#include "address/config.h"
#include "catalog/directory_catalog.h"
#include "catalog/dump_catalog.h"
#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "cli/catalogs.h"
#include "cli/formats.h"
#include "cli/job_options.h"
#include "cli/migrate_report.h"
#include "cli/places.h"
#include "cli/sync_command.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace penstock {
namespace {

CatalogPlace OpenMigrationPlace(const Arguments& arguments, const Address& address, bool written, Stores& stores,
                                const CancelToken& cancel) {
  const auto* const catalog = std::get_if<CatalogAddress>(&address);
  if (written && catalog != nullptr && catalog->dump) {
    if (!arguments.location.empty())
      throw Error(ErrorKind::kUsage, "a dump holds its files, so --location is not for it");
    return OpenDumpsToWrite(catalog->directory, stores);
  }
  if (std::optional<CatalogPlace> place = FindCatalog(arguments, address, stores, cancel)) return *place;
  const auto* const files = std::get_if<FilesAddress>(&address);
  if (files == nullptr || files->path == "-") {
    throw Error(ErrorKind::kUsage, "migrate is for catalogs: hive://, dump: and directories of tables")
        .WithHint("`penstock copy --all-tables` moves the tables of a database");
  }
  return OpenDirectoryCatalog(files->path, stores, cancel);
}

std::map<std::string, std::string> TableRenames(const Arguments& arguments) {
  std::map<std::string, std::string> renames;
  for (const Rename& rename : ParseRenames(arguments)) {
    if (!renames.emplace(HiveName(rename.from), rename.to).second)
      throw Error(ErrorKind::kUsage, "--rename names " + rename.from + " twice");
  }
  return renames;
}

std::string ConvertedFormat(const Arguments& arguments) {
  const std::vector<std::string> formats = {"parquet", "orc", "avro"};
  if (arguments.format.empty()) return "";
  if (const std::optional<size_t> found = FindName(arguments.format, formats)) return formats[*found];
  throw Error(ErrorKind::kUsage, "migrate converts to parquet, orc or avro, not to " + Excerpt(arguments.format))
      .WithHint("`penstock copy` writes the other formats");
}

}  // namespace

void RunMigrateCommand(const Arguments& arguments, const CancelToken& cancel) {
  const Stopwatch running;
  const size_t memory_bytes = ParseMemory(arguments);
  Config config(arguments.config);
  const Address from = ResolveAddress(arguments.source, config);
  const Address to = ResolveAddress(arguments.destination, config);
  Stores stores(StoreOptionsFor(config, memory_bytes, cancel, ParseLayout(arguments)));
  Migration migration{.from = {{}, &stores, MakeFormat, nullptr}, .to = {}};
  migration.from.choose_format = SourceFormats({}, nullptr);
  migration.tables.names = arguments.tables;
  migration.tables.excluded = arguments.excluded;
  migration.renames = TableRenames(arguments);
  migration.where = arguments.where;
  migration.format = ConvertedFormat(arguments);
  if (!arguments.location.empty()) migration.location = LocationOfAddress(arguments.location, stores);
  migration.overwrites = arguments.overwrites;
  migration.deletes = arguments.sync.deletes;
  migration.copy = CopyOptionsFrom(arguments, memory_bytes);
  migration.memory_bytes = memory_bytes;
  migration.from.place = OpenMigrationPlace(arguments, from, false, stores, cancel);
  migration.to = OpenMigrationPlace(arguments, to, true, stores, cancel);
  NameTable(arguments.to_table, migration.to);

  CopyProgress progress;
  std::optional<ProgressDisplay> display(std::in_place, arguments.quiet,
                                         [&](double seconds) { return DescribeCopyProgress(progress, seconds); });
  migration.notify = display->progress().notify;
  std::vector<MigratedTable> tables;
  try {
    tables = RunMigration(migration, progress, cancel);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled || arguments.dry_run) throw;
    throw Error(ErrorKind::kIo, "interrupted; what had moved stays").WithHint("run this again to go on");
  }
  display.reset();
  PrintMigration(arguments, tables, running.seconds());
}

}  // namespace penstock
