#include "cli/catalogs.h"

#include <algorithm>

#include "catalog/catalog_sink.h"
#include "catalog/catalog_source.h"
#include "catalog/directory_catalog.h"
#include "catalog/dump_catalog.h"
#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "catalog/metastore.h"
#include "cli/formats.h"
#include "cli/schema_file.h"
#include "core/text.h"

namespace penstock {
namespace {

using CommentFinder = std::function<Comments(const TableName&)>;

CatalogPlace OpenMetastorePlace(const Url& url, const CancelToken& cancel) {
  std::vector<std::string> names = SplitAt(url.path, '/');
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (names.size() > 2 || std::ranges::contains(names, "")) {
    throw Error(ErrorKind::kUsage, "the URL's path is not /DATABASE or /DATABASE/TABLE")
        .WithHint("write hive://HOST:9083/DATABASE/TABLE");
  }
  names.resize(2);
  return {OpenMetastore(url, cancel), HiveName(names[0]), HiveName(names[1])};
}

Comments CommentsInCatalog(const CatalogPlace& place, const TableName& name) {
  const std::optional<CatalogTable> table = place.catalog->FindTable(name.schema, name.name);
  if (!table) return {};
  Comments comments{ParameterOf(table->parameters, "comment")};
  for (const auto* columns : {&table->storage.columns, &table->partition_keys}) {
    for (const CatalogColumn& column : *columns) comments.columns[column.name] = column.comment;
  }
  return comments;
}

CommentFinder CommentsInSource(const SourceOpener& opener, const CancelToken& cancel) {
  return [opener, &cancel, has_any = std::make_shared<bool>(true)](const TableName& name) {
    if (name.name.empty() || !*has_any) return Comments();
    const std::unique_ptr<Source> source = opener(cancel);
    auto* const commented = dynamic_cast<Commented*>(source.get());
    *has_any = commented != nullptr;
    return commented != nullptr ? commented->CommentsOf(name) : Comments();
  };
}

Comments Renamed(const Comments& found, const std::vector<Rename>& renames) {
  Comments comments{found.table};
  for (const auto& [name, comment] : found.columns) {
    const auto named = [&](std::string Rename::* side) {
      return std::ranges::find_if(renames, [&](const Rename& each) { return EqualsIgnoringCase(each.*side, name); });
    };
    if (named(&Rename::from) != renames.end()) {
      comments.columns[named(&Rename::from)->to] = comment;
    } else if (named(&Rename::to) == renames.end()) {
      comments.columns[name] = comment;
    }
  }
  return comments;
}

}  // namespace

std::optional<CatalogPlace> FindCatalog(const Arguments& arguments, const Address& address, Stores& stores,
                                        const CancelToken& cancel) {
  if (const auto* const catalog = std::get_if<CatalogAddress>(&address)) {
    if (catalog->dump) return OpenDumps(catalog->directory, !arguments.ignores_statistics, stores, cancel);
    return catalog->metastore ? OpenMetastorePlace(*catalog->metastore, cancel)
                              : OpenDirectoryCatalog(catalog->directory, stores, cancel);
  }
  const auto* const files = std::get_if<FilesAddress>(&address);
  if (files == nullptr || files->path == "-" || !IsInDirectoryCatalog(files->path, stores)) return std::nullopt;
  return OpenDirectoryCatalog(files->path, stores, cancel);
}

void NameTable(const std::string& typed, CatalogPlace& place) {
  if (typed.empty()) return;
  if (!place.table.empty()) throw Error(ErrorKind::kUsage, "both the place and --to-table name a table");
  const size_t dot =
      typed.starts_with('"') && typed.find('"', 1) == typed.size() - 1 ? std::string::npos : typed.find('.');
  place.table = Unquote(typed.substr(dot + 1), '"');
  if (dot != std::string::npos) place.database = HiveName(Unquote(typed.substr(0, dot), '"'));
}

SourceOpener CatalogSourceFor(const Arguments& arguments, const CatalogPlace& place, Stores& stores,
                              const std::shared_ptr<ReadLog>& log, size_t memory_bytes) {
  if (!arguments.from_format.empty() || !arguments.from_settings.empty() || !arguments.from_schema.empty()) {
    throw Error(ErrorKind::kUsage, "--from-... is for files that do not say how to read them, and a catalog does")
        .WithHint("leave it out, or name the files themselves with a glob");
  }
  const auto make = [log](FormatOptions options) {
    options.log = log;
    return MakeFormat(std::move(options));
  };
  return CatalogOpener({place, &stores, make, SourceFormats(arguments, log),
                        arguments.command != Command::kSchema && !arguments.dry_run},
                       memory_bytes);
}

SinkOpener CatalogSinkFor(const Arguments& arguments, CatalogPlace place, const Job& job,
                          const std::optional<CatalogPlace>& from, Stores& stores, const CancelToken& cancel) {
  NameTable(arguments.to_table, place);
  CommentFinder find = from ? std::bind_front(CommentsInCatalog, *from) : CommentsInSource(job.source, cancel);
  if (const std::optional<ScriptTable> script = OnlyTableOfScript(arguments.from_schema, arguments.from_dialect)) {
    // The script names the table. The file's name is only that of an extract.
    if (place.table.empty() && !job.tables.several()) place.table = script->name.name;
    find = [comments = script->comments](const TableName&) { return comments; };
  }
  const CatalogDestination destination{
      .place = std::move(place),
      .stores = &stores,
      .make_format = MakeFormat,
      .format = arguments.format,
      .settings = TypedSettings(arguments),
      .location = arguments.location.empty() ? "" : LocationOfAddress(arguments.location, stores),
      .plain_format = std::bind_front(DestinationFormat, arguments),
      .comments = [find, renames = job.renames](const TableName& name) { return Renamed(find(name), renames); },
      .notify = job.read.notify};
  return std::bind_front(OpenCatalogSinks, destination);
}

}  // namespace penstock
