#pragma once

#include <map>
#include <string>

#include "core/table_name.h"

namespace penstock {

// What people have written of a table.
struct Comments {
  std::string table{};
  std::map<std::string, std::string> columns{};  // By name.
};

// What a Source is too, if its tables can have comments.
class Commented {
 public:
  virtual ~Commented() = default;

  // Takes the name that a plan gave.
  virtual Comments CommentsOf(const TableName& table) = 0;
};

}  // namespace penstock
