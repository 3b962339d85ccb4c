#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/odbc/catalog.h"

namespace penstock {

// A column or expression that is read.
struct OdbcField {
  std::string sql;  // Before any conversion.
  OdbcColumn column;
  OdbcType type;
};

// A selection, checked by the server and turned into its SQL.
struct OdbcSelect {
  const OdbcDialect* dialect;
  std::optional<OdbcTable> table{};
  std::string from{};
  std::string where{};
  std::optional<int64_t> limit{};
  std::string whole_query{};  // The user's query, if it needs nothing around it. The reader then keeps to the limit.
  std::vector<OdbcField> fields{};
  std::optional<OdbcField> split_by{};
  Schema schema{};

  std::string ToSql(std::string_view condition = {}) const;
};

// Call it before the transaction that reads begins, since it tries what may fail.
OdbcSelect DescribeOdbcSelection(OdbcConnection& connection, OdbcCatalog& catalog, const Selection& selection);

}  // namespace penstock
