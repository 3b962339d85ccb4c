#include "catalog/catalog_source.h"

#include <algorithm>

#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "catalog/statistics.h"
#include "catalog/table_search.h"
#include "core/formatted.h"
#include "core/table_choice.h"
#include "core/text.h"

namespace penstock {
namespace {

void RequireDatabase(const CatalogPlace& place) {
  const std::string name = place.database_or_default();
  if (place.catalog->FindDatabase(name)) return;
  if (place.catalog->kind() == CatalogKind::kDirectory && name == kDefaultDatabase)
    throw Error(ErrorKind::kSource, place.catalog->LocationForDatabase(name) + " does not exist");
  const std::string near = DidYouMean(name, place.catalog->DatabaseNames());
  throw Error(ErrorKind::kSource, "the catalog has no database " + Excerpt(name))
      .WithHint(near.empty() ? "`penstock ls` lists them, if the place names none" : near);
}

Listing WithFigures(Listing listing, const Parameters& parameters) {
  listing.rows = FigureOf(parameters, "numRows");
  listing.bytes = FigureOf(parameters, "totalSize");
  return listing;
}

class CatalogFinder final : public TableFinder {
 public:
  CatalogFinder(CatalogOrigin origin, const CancelToken& cancel) : origin_(std::move(origin)), cancel_(&cancel) {}

  std::vector<Listing> List() override {
    const CatalogPlace& place = origin_.place;
    if (!place.table.empty()) return ListInside(RequireTable(place, ""));
    if (!place.only_table.empty()) return ListInside(RequireTable(place, ""));
    if (!place.database.empty()) return ListTables();
    std::vector<Listing> listings;
    for (const std::string& name : place.catalog->DatabaseNames()) listings.push_back({name, "database"});
    std::ranges::sort(listings, {}, &Listing::name);
    if (place.catalog->kind() == CatalogKind::kDirectory) listings.append_range(ListTables());
    return listings;
  }

  std::vector<Listing> ListTables() override {
    const CatalogPlace& place = origin_.place;
    if (!place.table.empty()) {
      throw Error(ErrorKind::kUsage, "the place names a table, so none can be chosen from it")
          .WithHint("name only its database");
    }
    std::vector<Listing> listings;
    for (Listing& listing : NameTables(place)) {
      cancel_->ThrowIfCancelled();
      const std::optional<CatalogTable> table = place.catalog->FindTable(place.database_or_default(), listing.name);
      if (!table) continue;
      listing.base_table = !table->kind.ends_with("VIEW");
      if (!listing.base_table) listing.kind = "view";
      listings.push_back(WithFigures(std::move(listing), table->parameters));
    }
    return listings;
  }

  Table Find(const Selection& selection, const TimeZone& zone) override {
    if (!selection.query.empty()) {
      throw Error(ErrorKind::kUsage, "--query is for databases, and a catalog only says where files lie")
          .WithHint("choose with --table, --columns and --where");
    }
    const CatalogTable table = RequireTable(origin_.place, selection.table);
    return {table.display(), TableName{table.database, table.name}, FindFilesOf(table, selection.where, zone)};
  }

 private:
  FileOrigin OriginOf(const CatalogTable& table) const {
    const Location location = OpenLocation(table.storage.location, *origin_.stores);
    return {location.store, origin_.choose_format, location.path};
  }

  FoundFiles FindFilesOf(const CatalogTable& table, const std::string& where, const TimeZone& zone) const {
    if (table.bare) return FindFilesAt(OriginOf(table));
    RequirePlainTable(table, TableUse::kRead);
    try {
      return FindTableFiles(origin_, table, where, zone, *cancel_);
    } catch (Error& error) {
      error.AddContext(table.display());
      throw;
    }
  }

  std::vector<Listing> ListInside(const CatalogTable& table) const {
    if (table.partition_keys.empty()) {
      RequirePlainTable(table, TableUse::kRead);
      return FilesOpener(OriginOf(table), 0)(*cancel_)->List();
    }
    Catalog& catalog = *origin_.place.catalog;
    std::vector<Listing> listings;
    catalog.ReadPartitions(table, catalog.PartitionNames(table), [&](const CatalogPartition& partition) {
      cancel_->ThrowIfCancelled();
      listings.push_back(WithFigures({partition.NameIn(table), "partition"}, partition.parameters));
    });
    std::ranges::sort(listings, {}, &Listing::name);
    return listings;
  }

  CatalogOrigin origin_;
  const CancelToken* cancel_;
};

}  // namespace

std::vector<Listing> NameTables(const CatalogPlace& place) {
  RequireDatabase(place);
  const std::string database = place.database_or_default();
  std::vector<Listing> listings;
  for (const std::string& name : place.catalog->TableNames(database))
    listings.push_back({.name = name, .kind = "table", .table = TableName{database, name}, .base_table = true});
  std::ranges::sort(listings, {}, &Listing::name);
  return listings;
}

SourceOpener CatalogOpener(CatalogOrigin origin, size_t memory_bytes) {
  return [origin = std::move(origin), memory_bytes](const CancelToken& cancel) {
    return MakeFileSource(std::make_unique<CatalogFinder>(origin, cancel), memory_bytes, cancel);
  };
}

CatalogTable RequireTable(const CatalogPlace& place, const std::string& typed) {
  if (typed.empty() && !place.only_table.empty()) return RequireTable(place, place.only_table);
  if (typed.empty() == place.table.empty()) {
    throw Error(ErrorKind::kUsage, typed.empty() ? "no table is named" : "both the place and --table name a table")
        .WithHint("end the place with /DATABASE/TABLE, or give --table or --all-tables; `penstock ls` lists them");
  }
  CatalogPlace inner = place;
  std::string name = typed.empty() ? place.table : typed;
  const std::vector<std::string> parts = SplitAt(name, '.');
  if (parts.size() == 2 && place.database.empty() &&
      std::ranges::contains(place.catalog->DatabaseNames(), HiveName(parts[0]))) {
    inner.database = HiveName(parts[0]);
  }
  const std::string database = inner.database_or_default();
  // The usual cases need no listing.
  const std::string last = HiveName(Unquote(parts.back(), '"'));
  if (IsPlainHiveName(last) && (parts.size() == 1 || (parts.size() == 2 && Unquote(parts[0], '"') == database))) {
    if (std::optional<CatalogTable> table = place.catalog->FindTable(database, last)) return std::move(*table);
  }
  name = ChooseTables(NameTables(inner), {.names = {name}}).front().name;
  if (std::optional<CatalogTable> table = place.catalog->FindTable(database, name)) return std::move(*table);
  throw Error(ErrorKind::kSource, Formatted("{}.{} has been dropped", database, name));
}

}  // namespace penstock
