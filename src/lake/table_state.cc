#include "lake/table_state.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using Json = nlohmann::ordered_json;

template <class Decode>
auto ReadRecord(Store& store, const std::string& path, Decode decode) {
  const std::string text = ReadFile(store, path);
  try {
    const Json record = Json::parse(text);
    if (record.at("format_version").get<int>() > kStateVersion) {
      throw Error(ErrorKind::kDestination, path + " was written by a later version of penstock")
          .WithHint("upgrade penstock");
    }
    return decode(record);
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kDestination, Formatted("{} is damaged: {}", path, error.what()))
        .WithHint(Formatted("restore it, or remove the {} directory: the data files stand alone", kMetaDirectory));
  }
}

// Recovery deletes what an intent names, so a name must not lead out of the table.
std::vector<std::string> InsidePaths(const Json& list) {
  auto paths = list.get<std::vector<std::string>>();
  for (const std::string& path : paths) {
    if (path.empty() || path.starts_with('/') || std::ranges::contains(SplitAt(path, '/'), "..")) {
      throw Error(ErrorKind::kDestination, "an unfinished commit names a file outside its table: " + Excerpt(path));
    }
  }
  return paths;
}

}  // namespace

std::optional<TableState> TableState::Read(Store& store, const std::string& table) {
  const std::string path = JoinPath(table, kStateFile);
  if (!store.Stat(path)) return std::nullopt;
  return ReadRecord(store, path, [](const Json& record) {
    auto settings = record.value("settings", FormatSettings());
    if (const std::string compat = record.at("compat"); !compat.empty()) settings["compat"] = compat;
    return TableState{.sequence = record.at("sequence"),
                      .format = record.at("format"),
                      .settings = settings,
                      .schema = Schema::FromJson(record.at("schema").dump()),
                      .partition_by = record.at("partition_by"),
                      .run_ids = record.at("run_ids"),
                      .placeholder = BaseName(record.at("placeholder").get<std::string>()),
                      .unregistered = record.value("unregistered", "")};
  });
}

std::string TableState::ToJson() const {
  FormatSettings others = settings;
  const auto compat = others.extract("compat");
  Json record = {{"format_version", kStateVersion},
                 {"sequence", sequence},
                 {"format", format},
                 {"compat", compat ? compat.mapped() : ""},
                 {"schema", Json::parse(schema.ToJson())},
                 {"partition_by", partition_by},
                 {"run_ids", run_ids},
                 {"placeholder", placeholder}};
  if (!others.empty()) record["settings"] = others;
  if (!unregistered.empty()) record["unregistered"] = unregistered;
  return record.dump(2) + '\n';
}

std::string Intent::Path(const std::string& table) const {
  return JoinPath(table, Formatted("{}/intent-{:06}.json", kMetaDirectory, sequence));
}

std::vector<Intent> Intent::ReadAll(Store& store, const std::string& table) {
  const std::string directory = JoinPath(table, kMetaDirectory);
  std::vector<Intent> intents;
  if (!store.capabilities().objects && !store.Stat(directory)) return intents;
  for (const Entry& entry : store.List(directory)) {
    if (!entry.name.starts_with("intent-")) continue;
    intents.push_back(ReadRecord(store, JoinPath(directory, entry.name), [](const Json& record) {
      return Intent{record.at("sequence"), InsidePaths(record.at("added")), InsidePaths(record.at("removed"))};
    }));
  }
  return intents;
}

std::string Intent::ToJson() const {
  return Json{{"format_version", kStateVersion}, {"sequence", sequence}, {"added", added}, {"removed", removed}}.dump();
}

}  // namespace penstock
