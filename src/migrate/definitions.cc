#include "migrate/definitions.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "catalog/serde.h"
#include "catalog/statistics.h"
#include "core/formatted.h"
#include "core/text.h"
#include "store/digest.h"

namespace penstock {
namespace {

// These say whether dropping a table removes its files. Hive 4 sets them on a managed one.
constexpr std::array kOwnership = {"EXTERNAL", "external.table.purge", "TRANSLATED_TO_EXTERNAL"};

void DropServerParameters(Parameters& parameters) {
  SetStatistics(parameters, std::nullopt);
  std::erase_if(parameters, [](const auto& entry) {
    constexpr std::array kPrefixes = {"transient_lastDdlTime", "repl.", "impala.events.", "OBJCAPABILITIES",
                                      "penstock.migrated"};
    return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return entry.first.starts_with(prefix); });
  });
}

// Hive 2 knows only the first spelling, and Hive 3 only the second.
void SpellForEveryHive(Parameters& parameters) {
  constexpr std::array kSpellings = {"colelction.delim", "collection.delim"};
  const auto* const known = std::ranges::find_if(kSpellings, [&](const char* key) { return parameters.contains(key); });
  if (known == kSpellings.end()) return;
  const std::string value = parameters.at(*known);
  for (const char* key : kSpellings) parameters.emplace(key, value);
}

class Fingerprint {
 public:
  void Add(std::string_view text) { digest_.Add(Formatted("{}:{}", text.size(), text)); }

  void Add(const std::vector<CatalogColumn>& columns) {
    Add(std::to_string(columns.size()));
    for (const CatalogColumn& column : columns) {
      for (const std::string& text : {column.name, column.type, column.comment}) Add(text);
    }
  }

  void AddParameters(Parameters parameters) {
    DropServerParameters(parameters);
    SpellForEveryHive(parameters);
    for (const char* key : kOwnership) parameters.erase(key);
    for (const char* key : {"path", "last_modified_by", "last_modified_time"}) parameters.erase(key);
    Add(std::to_string(parameters.size()));
    for (const auto& [key, value] : parameters) {
      // Some of the databases behind a metastore keep no empty string.
      if (!value.empty()) Add(key + '=' + value);
    }
  }

  void Add(const CatalogStorage& storage) {
    Add(storage.columns);
    for (const std::string& text : {storage.input_format, storage.output_format, storage.serde,
                                    storage.DescribeBuckets(), storage.DescribeSkew()})
      Add(text);
    AddParameters(storage.serde_parameters);
  }

  std::string Finish() { return digest_.Finish().substr(Digest::kFastest.size() + 1, 16); }

 private:
  Digest digest_ = Digest::Fastest();
};

std::string DescribeColumns(const std::vector<CatalogColumn>& columns) {
  std::vector<std::string> each;
  for (const CatalogColumn& column : columns) each.push_back(column.name + ' ' + column.type);
  return each.empty() ? "none" : Join(each, ", ");
}

// All that decides how the files are read, by its name in a message.
std::map<std::string, std::string> LayoutOf(const CatalogStorage& storage, const CatalogTable& table) {
  std::map<std::string, std::string> layout = {{"partitioning", DescribeColumns(table.partition_keys)},
                                               {"serde", storage.serde},
                                               {"storage format", storage.input_format},
                                               {"bucketing", storage.buckets > 0 ? storage.DescribeBuckets() : "none"}};
  if (storage.buckets > 0) layout["bucketing_version"] = HasNewBuckets(table) ? "2" : "1";
  for (size_t i = 0; i < storage.columns.size(); ++i)
    layout[Formatted("column {}", i + 1)] = DescribeColumns({storage.columns[i]});
  Parameters all = table.parameters;
  all.insert_range(storage.serde_parameters);
  for (const char* key : {"avro.schema.literal", "avro.schema.url"}) layout[key] = ParameterOf(all, key);
  try {
    const StoredFormat format = FormatOf(storage, table);
    for (const auto& [key, value] : format.settings) layout[key == "null" ? "NULL marker" : key] = value;
    layout["way to match columns"] = format.by_position ? "by position" : "by name";
  } catch (const Error&) {
    // A serde that penstock does not know may heed any of its own parameters, and some of the table's.
    for (const auto& [key, value] : all) {
      const bool heeded = storage.serde_parameters.contains(key) || IsFormatParameter(key);
      if (heeded && key != "path") layout[key == "colelction.delim" ? "collection.delim" : key] = value;
    }
  }
  return layout;
}

}  // namespace

bool SkipsHeaders(const CatalogTable& table) { return FigureOf(table.parameters, kHeaderLines) > 0; }

bool DropsFiles(const CatalogTable& table) {
  return table.kind == "MANAGED_TABLE" ||
         EqualsIgnoringCase(ParameterOf(table.parameters, "external.table.purge"), "true");
}

CatalogTable CarriedTable(const CatalogTable& source) {
  CatalogTable table = source.Portable();
  DropServerParameters(table.parameters);
  SpellForEveryHive(table.parameters);
  SpellForEveryHive(table.storage.serde_parameters);
  // With anything but these capitals, a metastore takes it for managed.
  if (table.kind == "EXTERNAL_TABLE") table.parameters["EXTERNAL"] = "TRUE";
  return table;
}

CatalogPartition CarriedPartition(const CatalogPartition& source) {
  CatalogPartition partition = source.Portable();
  DropServerParameters(partition.parameters);
  SpellForEveryHive(partition.storage.serde_parameters);
  return partition;
}

bool HasNewBuckets(const CatalogTable& table) { return ParameterOf(table.parameters, "bucketing_version") == "2"; }

std::string DigestOf(const CatalogTable& table) {
  Fingerprint print;
  print.Add(table.storage);
  print.Add(table.partition_keys);
  print.AddParameters(table.parameters);
  print.Add(table.view_text);
  print.Add(table.expanded_view_text);
  return print.Finish();
}

std::string DigestOf(const CatalogPartition& partition) {
  Fingerprint print;
  print.Add(partition.storage);
  print.AddParameters(partition.parameters);
  return print.Finish();
}

CatalogTable AlteredTo(CatalogTable wanted, const CatalogTable& present) {
  wanted.rest = present.rest;
  if (DropsFiles(present) && !DropsFiles(wanted)) return wanted;
  wanted.kind = present.kind;
  for (const char* key : kOwnership) {
    wanted.parameters.erase(key);
    if (present.parameters.contains(key)) wanted.parameters[key] = present.parameters.at(key);
  }
  return wanted;
}

std::string LayoutDifference(const CatalogStorage& present, const CatalogTable& present_table,
                             const CatalogStorage& wanted, const CatalogTable& wanted_table) {
  std::map<std::string, std::string> there = LayoutOf(present, present_table);
  std::map<std::string, std::string> here = LayoutOf(wanted, wanted_table);
  std::vector<std::string> aspects = {"partitioning", "serde"};
  aspects.append_range(here | std::views::keys);
  aspects.append_range(there | std::views::keys);
  for (const std::string& aspect : aspects) {
    if (there[aspect] != here[aspect])
      return Formatted("its {} is {} there, and {} in the source", aspect, Excerpt(there[aspect]),
                       Excerpt(here[aspect]));
  }
  return "";
}

void NoteDefinition(std::vector<std::string>& digests, const std::string& present, const std::string& wanted) {
  if (!digests.empty() && digests.back() == wanted && present == wanted) return;
  std::erase_if(digests, [&](const std::string& digest) { return digest != present || digest == wanted; });
  digests.push_back(wanted);
}

}  // namespace penstock
