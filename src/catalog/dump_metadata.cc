#include "catalog/dump_metadata.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "catalog/hive_names.h"
#include "catalog/statistics.h"
#include "catalog/thrift/json.h"
#include "core/formatted.h"
#include "core/text.h"
#include "store/digest.h"

namespace penstock {
namespace {

using Json = nlohmann::json;

// Hive passes over this key. It holds the files of each partition, by its name, as NAME: [BYTES, CHECKSUM].
constexpr const char* kOwnKey = "penstock";
constexpr int kFileListVersion = 1;

size_t EndOfJsonString(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

// Thrift spells a map's key that is a list, as those of skewed values are, with no quotes around it. That is not JSON.
// This gives each such key, or each that is a string which spells one, to `respell`.
template <class Respell>
std::string WithListKeys(std::string_view text, Respell respell) {
  constexpr std::string_view kMapOfLists = R"("map":["lst","str",)";
  std::string out;
  bool in_map = false;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = text[at] == '"' ? EndOfJsonString(text, at) : at + 1;
    const bool key = in_map && (text[at - 1] == '{' || text[at - 1] == ',') && (text[at] == '"' || text[at] == '[');
    if (key && text[at] == '[') {
      while (end < text.size() && text[end - 1] != ']') end = text[end] == '"' ? EndOfJsonString(text, end) : end + 1;
    }
    out += key ? respell(text.substr(at, end - at)) : std::string(text.substr(at, end - at));
    if (text[at] == '}') in_map = false;
    if (!text.substr(at).starts_with(kMapOfLists)) continue;
    const size_t start = std::min(text.find('{', at), text.size());
    out += text.substr(end, start - end);
    end = start;
    in_map = true;
  }
  return out;
}

ThriftValue EmbeddedStruct(const Json& text) {
  const auto quoted = [](std::string_view key) { return key.starts_with('[') ? Json(key).dump() : std::string(key); };
  return ThriftFromJson(Json::parse(WithListKeys(text.get_ref<const std::string&>(), quoted)));
}

// Hive 1.2 takes neither blanks between the tokens nor escaped letters.
std::string Embed(const ThriftValue& value) {
  const auto bare = [](std::string_view key) { return Json::parse(key).get<std::string>(); };
  return Json(WithListKeys(ThriftToJson(value).dump(), bare)).dump();
}

void PlaceInDump(CatalogStorage& storage, const Parameters& parameters, const Json* listed, std::string location) {
  Dumped& dumped = storage.dumped.emplace(std::exchange(storage.location, std::move(location)));
  dumped.least_files = FigureOf(parameters, "numFiles").value_or(0);
  dumped.least_bytes = FigureOf(parameters, "totalSize").value_or(0);
  if (listed == nullptr) return;
  auto& files = dumped.files.emplace();
  for (const auto& [name, file] : listed->items()) {
    const std::string& checksum = (files[name] = {file.at(0), file.at(1)}).checksum;
    if (!checksum.contains(':') || !Digest::Like(checksum))
      throw Error(ErrorKind::kSource, "it has a checksum of no known kind: " + Excerpt(checksum));
  }
}

// Puts back the location that the dump records, and gives the list of files.
Json TakeDumped(CatalogStorage& storage) {
  Json files = Json::object();
  if (!storage.dumped) return files;
  const Dumped dumped = *std::exchange(storage.dumped, std::nullopt);
  storage.MoveTo(dumped.origin);
  if (!dumped.files) return nullptr;
  for (const auto& [name, file] : *dumped.files) files[name] = {file.bytes, file.checksum};
  return files;
}

void CheckDumpVersions(const Json& record) {
  if (record.contains("repl.scope"))
    throw Error(ErrorKind::kSource, "it is a dump for replication, which may only list files that lie elsewhere");
  if (const std::string version = record.at("version"); !version.starts_with("0."))
    throw Error(ErrorKind::kSource, Formatted("its version is {}, and those of Hive 1 to 4 are 0.x", Excerpt(version)));
  if (record.contains(kOwnKey) && record[kOwnKey].at("format_version").get<int>() > kFileListVersion)
    throw Error(ErrorKind::kSource, "a later version of penstock wrote it");
}

}  // namespace

Definition ParseDumpMetadata(const std::string& text, const std::string& location) try {
  const Json record = Json::parse(text);
  CheckDumpVersions(record);
  const auto listed = [&](const std::string& partition) -> const Json* {
    const Json* const files = record.contains(kOwnKey) ? &record[kOwnKey].at("files").at(partition) : nullptr;
    return files == nullptr || files->is_null() ? nullptr : files;
  };
  Definition definition{CatalogTable::FromThrift(EmbeddedStruct(record.at("table")))};
  CatalogTable& table = definition.table;
  table.name = HiveName(table.name);
  table.database = HiveName(table.database);
  for (const std::string& name : {table.name, table.database}) {
    if (!IsPlainHiveName(name)) throw Error(ErrorKind::kSource, Excerpt(name) + " is not a name that Hive gives");
  }
  if (table.is_view()) return definition;
  if (table.partition_keys.empty()) {
    PlaceInDump(table.storage, table.parameters, listed(""), JoinPath(location, kDumpData));
    return definition;
  }
  PlaceInDump(table.storage, {}, nullptr, location);
  table.storage.dumped.value().whole = record.contains(kOwnKey) && record[kOwnKey].value("whole", false);
  for (const Json& item : record.at("partitions")) {
    CatalogPartition partition = CatalogPartition::FromThrift(EmbeddedStruct(item));
    const std::string name = partition.NameIn(table);
    PlaceInDump(partition.storage, partition.parameters, listed(name), JoinPath(location, name));
    if (!definition.partitions.emplace(name, std::move(partition)).second)
      throw Error(ErrorKind::kSource, Formatted("it has partition {} twice", name));
  }
  return definition;
} catch (const Json::exception& error) {
  throw Error(ErrorKind::kSource, error.what());
}

void WriteDumpMetadata(Definition definition, OutputStream& out) {
  CatalogTable& table = definition.table;
  const bool whole = table.storage.dumped && table.storage.dumped->whole;
  Json files = Json::object();
  if (Json own = TakeDumped(table.storage); table.partition_keys.empty()) files[""] = std::move(own);
  out.Append(Formatted(R"({{"version":"0.2","table":{},"partitions":[)", Embed(table.ToThrift())));
  for (const char* separator = ""; auto& [name, partition] : definition.partitions) {
    files[name] = TakeDumped(partition.storage);
    out.Append(std::exchange(separator, ",") + Embed(partition.ToThrift(table)));
  }
  const Json own = {{"format_version", kFileListVersion}, {"whole", whole}, {"files", std::move(files)}};
  out.Append(Formatted(R"(],"{}":{}}})", kOwnKey, own.dump()));
}

}  // namespace penstock
