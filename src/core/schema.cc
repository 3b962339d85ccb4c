#include "core/schema.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

std::vector<std::string> Schema::names() const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

size_t Schema::IndexOf(std::string_view name) const { return RequireName(name, names(), "column", ErrorKind::kSource); }

std::string Schema::ToJson() const {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Column& column : columns) {
    list.push_back({{"name", column.name},
                    {"type", column.type.ToString()},
                    {"source_type", column.source_type},
                    {"not_null", column.not_null}});
  }
  return nlohmann::ordered_json{{"columns", list}, {"key", key}, {"dialect", dialect}}.dump();
}

Schema Schema::FromJson(std::string_view json) {
  try {
    const auto parsed = nlohmann::ordered_json::parse(json);
    Schema schema{.columns = {}, .key = parsed.at("key"), .dialect = parsed.at("dialect")};
    for (const auto& column : parsed.at("columns")) {
      schema.columns.push_back({.name = column.at("name"),
                                .type = Type::Parse(column.at("type").get<std::string>()),
                                .source_type = column.at("source_type"),
                                .not_null = column.at("not_null")});
    }
    return schema;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::kIo, Formatted("the stored schema is damaged: {}", error.what()));
  }
}

}  // namespace penstock
