#include "catalog/table_target.h"

#include <algorithm>

#include "catalog/hive_names.h"
#include "catalog/hive_types.h"
#include "catalog/location.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

std::shared_ptr<const Format> OwnFormat(const CatalogDestination& destination, const CatalogTable& table) {
  RequirePlainTable(table, TableUse::kWrite);
  try {
    StoredFormat stored = FormatOf(table.storage, table);
    const FormatSettings own = WritingFormat(destination.make_format, stored.name, stored.settings)->settings();
    const auto refuse = [](const std::string& option, const std::string& value) {
      throw Error(ErrorKind::kUsage, Formatted("it is stored with --{} {}", option, value))
          .WithHint(Formatted("leave --{} out: a table that exists keeps its own", option));
    };
    if (!destination.format.empty() && !EqualsIgnoringCase(destination.format, stored.name))
      refuse("format", stored.name);
    for (const auto& [key, value] : destination.settings) {
      if (key == "compression" || key == "compat") {
        stored.settings[key] = value;
      } else if (!own.contains(key) || own.at(key) != value) {
        refuse(key, own.contains(key) ? Excerpt(own.at(key)) : "left as it is");
      }
    }
    return WritingFormat(destination.make_format, stored.name, stored.settings);
  } catch (Error& error) {
    error.AddContext(table.display());
    throw;
  }
}

}  // namespace

std::string UsualLocation(Catalog& catalog, const CatalogTable& table, Stores& stores) {
  const std::optional<CatalogDatabase> database = catalog.FindDatabase(table.database);
  const std::string location = database ? database->location : catalog.LocationForDatabase(table.database);
  // A warehouse is made only when it is first needed.
  if (catalog.kind() == CatalogKind::kMetastore) RequireSharedDisk(location, database ? 1 : 2, stores);
  return JoinPath(location, table.name);
}

TableTarget TableTarget::Find(const CatalogDestination& destination, const std::string& name,
                              const std::string& location) {
  Catalog& catalog = *destination.place.catalog;
  const std::string database = destination.place.database_or_default();
  CheckHiveName(database, "database", "name one such as");
  const std::optional<CatalogTable> found = catalog.FindTable(database, HiveName(name));
  TableTarget target{found.value_or(CatalogTable{database, HiveName(name)}), !found};
  CatalogTable& table = target.table;
  if (!found) {
    CheckHiveName(name, "table", "copy it by itself, with --to-table");
    target.format =
        WritingFormat(destination.make_format, destination.format.empty() ? "parquet" : Lower(destination.format),
                      destination.settings);
    table.storage = StorageFor(*target.format);
    table.storage.location = location.empty() ? UsualLocation(catalog, table, *destination.stores) : location;
  } else if (!table.bare) {
    target.format = OwnFormat(destination, table);
    RequireSharedDisk(table.storage.location, 1, *destination.stores);
  }
  if (!location.empty() && OpenLocation(location, *destination.stores).path !=
                               OpenLocation(table.storage.location, *destination.stores).path) {
    throw Error(ErrorKind::kUsage, Formatted("{} lies at {}", table.display(), table.storage.location))
        .WithHint("leave --location out: a table that exists stays where it is");
  }
  const Location place = OpenLocation(table.storage.location, *destination.stores);
  target.store = place.store;
  target.directory = place.path;
  if (table.bare) target.format = destination.plain_format(*target.store, target.directory);
  return target;
}

std::optional<ExistingTable> TableTarget::Definition(const std::optional<TableState>& state) const {
  if (is_new || table.bare) return std::nullopt;
  const FileColumns columns = ColumnsOf(table, state ? &state->schema : nullptr);
  ExistingTable existing{columns.schema, {}};
  for (Column& column : existing.schema.columns) {
    column.typing = Typing::kFirm;
    if (!std::ranges::contains(columns.unreadable, column.name)) continue;
    throw Error(ErrorKind::kDestination, Formatted("column {} of {} is {}, a type that penstock does not write",
                                                   column.name, table.display(), column.source_type));
  }
  for (const CatalogColumn& key : table.partition_keys) existing.partition_by.push_back(key.name);
  return existing;
}

bool TableTarget::LaidOutAs(const TableTarget& other) const {
  return is_new == other.is_new && table.bare == other.table.bare && directory == other.directory &&
         format->name() == other.format->name() && format->settings() == other.format->settings() &&
         SameColumns(table.storage.columns, other.table.storage.columns) &&
         SameColumns(table.partition_keys, other.table.partition_keys);
}

}  // namespace penstock
