#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/declaration.h"
#include "core/schema.h"

namespace penstock {

// A kind of database as scripts see it: its driver's own types and quotes, with no server.
struct Dialect {
  std::string_view name;
  std::string_view product;

  // Nothing for a type that it does not have.
  std::optional<Column> (*map)(const Declaration& declaration);
  // For one that is the user's own. Null if it has no such types.
  Column (*map_user_type)(const Declaration& declaration) = nullptr;

  // Those that a load would give the columns of a new table.
  std::vector<std::string> (*types_for)(const Schema& schema);
  std::string (*quote_column)(const std::string& name);
  std::string (*quote_table)(const std::string& name) = quote_column;
  // A statement that makes a schema unless it is there. Null if a copy keeps no schema.
  std::string (*create_schema)(const std::string& name) = nullptr;

  size_t longest_name_bytes = std::string::npos;
  size_t longest_name_characters = std::string::npos;
  bool exact_names = false;  // Two may differ only in case.
  bool lake = false;         // Its tables are directories, which have partitions and no constraints.
};

// Throws a usage error if there is none of that name.
const Dialect& FindDialect(std::string_view name);

}  // namespace penstock
