#include "migrate/conversion.h"

#include <algorithm>
#include <ranges>

#include "catalog/dump_check.h"
#include "catalog/hive_names.h"
#include "catalog/hive_types.h"
#include "catalog/new_table.h"
#include "catalog/table_reading.h"
#include "catalog/value_check.h"
#include "core/formatted.h"
#include "engine/engine.h"
#include "format/common/read_log.h"
#include "format/ddl/hive.h"
#include "lake/sinks.h"
#include "lake/table_listing.h"
#include "migrate/definitions.h"

namespace penstock {
namespace {

class GivenFiles final : public TableFinder {
 public:
  explicit GivenFiles(FoundFiles found) : found_(std::move(found)) {}

  std::vector<Listing> List() override { return {}; }
  std::vector<Listing> ListTables() override { return {}; }
  Table Find(const Selection& /*selection*/, const TimeZone& /*zone*/) override { return {found_.name, {}, found_}; }

 private:
  FoundFiles found_;
};

Job JobOnFiles(FoundFiles found, size_t memory_bytes) {
  const auto open = [found = std::move(found), memory_bytes](const CancelToken& cancel) {
    return MakeFileSource(std::make_unique<GivenFiles>(found), memory_bytes, cancel);
  };
  return {.source = open, .write = {.memory_bytes = memory_bytes}};
}

// Empty if it can be converted.
std::string WhyNotConverted(const CatalogTable& table, const std::string& format) {
  try {
    RequirePlainTable(table, TableUse::kWrite);
    FormatOf(table.storage, table);
    const FileColumns columns = ColumnsOf(table, nullptr);
    if (!columns.unreadable.empty()) return "penstock has no type for its column " + columns.unreadable.front();
    CheckHiveColumns(columns.schema, format);
    return table.parameters.contains("spark.sql.sources.provider") ? "Spark keeps its own definition of it" : "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

std::optional<Conversion> Conversion::For(const Migration& migration, const SourceTable& source,
                                          std::vector<std::string>& notes, const CancelToken& cancel) {
  if (source.table().bare) {
    Conversion conversion(migration, source, cancel);
    notes.push_back(
        Formatted("it had no definition, so it is written anew as {} that Hive reads", conversion.format_->name()));
    return conversion;
  }
  if (migration.format.empty()) return std::nullopt;
  const std::string why = WhyNotConverted(source.table(), migration.format);
  if (why.empty()) return Conversion(migration, source, cancel);
  notes.push_back("not converted: " + why);
  return std::nullopt;
}

Conversion::Conversion(const Migration& migration, const SourceTable& source, const CancelToken& cancel)
    : migration_(&migration),
      source_(&source),
      format_(WritingFormat(migration.from.make_format, migration.format.empty() ? "parquet" : migration.format, {})) {
  const CatalogTable& table = source.table();
  if (table.bare) {
    schema_ = PreviewJob(JobOnFiles(source.found(), migration.memory_bytes), cancel).tables.at(0).plan.schema;
    CheckHiveColumns(schema_, format_->name());
    std::ranges::stable_partition(schema_.columns, [&](const Column& column) {
      return !std::ranges::contains(table.partition_keys, HiveName(column.name),
                                    [](const CatalogColumn& key) { return HiveName(key.name); });
    });
    for (const FoundFile& file : source.found().files) bare_.emplace(file.path, bare_.size());
  } else {
    schema_ = ColumnsOf(table, nullptr).schema;
  }
  written_.schema = {.columns = schema_.columns, .dialect = schema_.dialect};
  written_.schema.columns.resize(schema_.columns.size() - table.partition_keys.size());
  for (Column& column : written_.schema.columns) {
    column.name = HiveName(column.name);
    // Any of Hive's may have nanoseconds, which its Avro lacks.
    if (!table.bare && column.type.id == TypeId::kTimestamp && format_->name() != "avro")
      column.type = {TypeId::kTimestampNanos};
    column.typing = Typing::kFirm;
  }
}

void Conversion::Define(CatalogTable& table, std::vector<std::string>& warnings) const {
  if (table.bare) {
    Schema schema = schema_;
    for (Column& column : schema.columns) column.name = HiveName(column.name);
    std::vector<std::string> keys;
    for (const CatalogColumn& key : table.partition_keys) keys.push_back(HiveName(key.name));
    DefineTable(table, schema, keys, {}, warnings);
  } else if (FormatOf(table.storage, table).name == format_->name()) {
    return;
  }
  table.bare = false;
  CatalogStorage storage = StorageFor(*format_);
  storage.columns = std::move(table.storage.columns);
  storage.location = std::move(table.storage.location);
  table.storage = std::move(storage);
  // The others stay, for the partitions that are not converted. They mean nothing to the new format.
  table.parameters.erase(kHeaderLines);
}

bool Conversion::Define(const SourcePart& part, const CatalogTable& table, CatalogStorage& storage) const {
  const CatalogTable& source = source_->table();
  bool rewritten = source.bare;
  try {
    rewritten =
        rewritten || (storage.buckets <= 0 && FormatOf(part.definition.storage, source).name != format_->name());
  } catch (const Error&) {  // Hive reads each partition in its own format, so this one can stay as it is.
  }
  if (rewritten) {
    storage = table.storage;
    return true;
  }
  return false;
}

std::string Conversion::Stamp(const SourcePart& part) const {
  CatalogPartition read_as{{}, part.definition.storage};
  for (const auto& [key, value] : source_->table().parameters) {
    if (IsFormatParameter(key)) read_as.parameters[key] = value;
  }
  read_as.parameters["written"] = written_.schema.ToJson();
  return Formatted("{} {} {}", format_->name(), DigestOf(read_as), part.listing.Stamp());
}

FoundFiles Conversion::FilesOf(const SourcePart& part, const FormatMaker& make) const {
  const CatalogTable& table = source_->table();
  FoundFiles found{.name = part.place.path, .files = {}, .state = source_->found().state};
  if (table.bare) {
    for (const PartListing::File& file : part.listing.files | std::views::values) {
      if (bare_.contains(file.path)) {
        found.files.push_back(source_->found().files.at(bare_.at(file.path)));
      } else if (file.entry.bytes > 0 && !IsDocument(file.entry.name)) {
        throw Error(ErrorKind::kSource, file.path + " came during the migration").WithHint("run this again");
      }
    }
    return found;
  }
  const CatalogStorage& storage = part.definition.storage;
  const auto format = ReadingFormat(make, table, schema_, FormatOf(storage, table), storage.columns.size());
  for (const auto& [name, file] : part.listing.files) {
    RefuseLzo(name);
    if (name.contains('/') && !name.starts_with("HIVE_UNION_SUBDIR_"))
      throw Error(ErrorKind::kSource, file.path + " lies in a directory, and may or may not be the table's data")
          .WithHint("move this table without --format");
    if (file.entry.bytes > 0) found.files.push_back({file.path, {}, part.place.store, format});
  }
  found.defined = FileColumns{schema_};
  found.defined->schema.columns.resize(written_.schema.columns.size());
  return found;
}

int64_t Conversion::Run(const SourcePart& part, const Location& into, size_t at_once,
                        std::vector<std::string>& warnings, const CancelToken& cancel) const {
  const std::optional<Dumped>& dumped = part.definition.storage.dumped;
  if (dumped) CheckChecksums(*part.place.store, part.listing, *dumped, cancel);
  const auto log = std::make_shared<ReadLog>();
  FoundFiles found = FilesOf(part, [&](FormatOptions options) {
    options.log = log;
    return migration_->from.make_format(options);
  });
  if (found.files.empty()) return 0;

  Job job = JobOnFiles(std::move(found), migration_->memory_bytes / at_once);
  for (const auto& [source, written] : std::views::zip(schema_.columns, written_.schema.columns)) {
    job.selection.columns.push_back(source.name);
    if (source.name != written.name) job.renames.push_back({source.name, written.name});
  }
  FileDestination files{into.store.get(), format_.get(), into.path, migration_->notify, written_};
  files.check = [&](std::unique_ptr<Writer> writer, const Schema& schema) {
    std::vector<CatalogColumn> declared;
    for (const Column& column : schema.columns) declared.push_back({column.name, HiveTypeFor(column, "")});
    return CheckingValues(std::move(writer), schema, declared, format_->name(),
                          migration_->to.catalog->kind() != CatalogKind::kDirectory);
  };
  job.sink = std::bind_front(OpenFileSinks, files);
  Progress progress;
  const TableReport report = RunJob(job, progress, cancel).tables.at(0);
  warnings.append_range(report.warnings);
  warnings.append_range(log->Warnings());
  return report.rows;
}

}  // namespace penstock
