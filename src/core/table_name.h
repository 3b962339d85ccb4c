#pragma once

#include <string>

#include "core/text.h"

namespace penstock {

// A table's name as its catalog has it, with no quotes.
struct TableName {
  std::string schema{};  // A MySQL database is one. Empty if the place has none.
  std::string name{};
  bool default_schema = true;  // The name alone would find it.

  // The schema that a copy of the table keeps, so that tables of one name stay apart.
  std::string kept_schema() const { return default_schema ? "" : schema; }
  std::string display() const { return default_schema ? name : schema + '.' + name; }
  // "schema"."name", which every source takes as Selection::table, and every database in Hold().
  std::string quoted() const { return (schema.empty() ? "" : Quote(schema, '"') + '.') + Quote(name, '"'); }

  bool operator==(const TableName&) const = default;
};

}  // namespace penstock
