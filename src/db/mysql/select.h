#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/mysql/catalog.h"

namespace penstock {

// A selection, checked by the server and turned into its SQL.
struct MysqlSelect {
  std::optional<MysqlTable> table{};
  std::string from{};
  std::string list{};
  std::string where{};
  std::string limit{};
  std::string whole_query{};         // The user's query, if it needs nothing around it.
  std::vector<MysqlField> fields{};  // Of all the table's or query's columns.
  Schema schema{};

  bool is_stored() const { return table && !table->is_view(); }
  // Throws, with a suggestion, if there is no such column.
  const MysqlField& Field(std::string_view name) const;
  // `hint` follows the table's name.
  std::string ToSql(std::string_view condition = {}, std::string_view hint = {}) const;
};

MysqlSelect DescribeMysqlSelection(MysqlConnection& connection, const std::string& database,
                                   const Selection& selection);

}  // namespace penstock
