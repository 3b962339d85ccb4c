#include "cli/sources.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/catalogs.h"
#include "cli/formats.h"
#include "cli/job_options.h"
#include "cli/places.h"
#include "store/descriptor.h"
#include "store/pipe_store.h"

namespace penstock {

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

Job JobFor(const Arguments& arguments, const Address& source, const Address& destination) {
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

std::optional<CatalogPlace> OpenSource(const Arguments& arguments, const Address& address, Job& job, Stores& stores,
                                       const std::shared_ptr<ReadLog>& log, const CancelToken& cancel) {
  std::optional<CatalogPlace> catalog = FindCatalog(arguments, address, stores, cancel);
  if (catalog) job.source = CatalogSourceFor(arguments, *catalog, stores, log, job.write.memory_bytes);
  if (!job.source) job.source = FilesOpener(OpenFiles(arguments, address, stores, log, cancel), job.write.memory_bytes);
  return catalog;
}

}  // namespace penstock
