#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/sqlserver/catalog.h"

namespace penstock {

// A selection, checked by the server and turned into its SQL.
struct SqlServerSelect {
  std::optional<SqlServerTable> table{};
  std::vector<std::string> clustered_key{};
  std::vector<SqlServerColumn> columns{};  // All of the table's or query's.
  Schema schema{};
  std::vector<std::string> warnings{};
  std::vector<std::string> masked{};  // The columns that may hold masks in the place of their values.

  std::string with{};  // These two go before and after any statement that has `from`.
  std::string option{};
  std::string from{};
  std::string list{};
  std::string where{};
  std::string whole_query{};  // The user's query, if it needs nothing around it.

  bool is_stored() const { return table && !table->view; }
  // Throws, with a suggestion, if there is no such column.
  const SqlServerColumn& Find(std::string_view name) const;
  // Makes a statement of a SELECT that has `from`.
  std::string Complete(std::string_view select) const;
  std::string ToSql(std::string_view condition = {}) const;
};

SqlServerSelect DescribeSqlServerSelection(SqlServerCatalog& catalog, const SqlServerPlace& place,
                                           const Selection& selection);

}  // namespace penstock
