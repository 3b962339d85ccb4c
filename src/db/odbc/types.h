#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/schema.h"
#include "db/odbc/statement.h"

namespace penstock {

// What the catalog knows of a column, beyond what a result shows.
struct OdbcColumnFacts {
  std::string name;
  std::string declared{};  // Its type, if the dialect can ask for that.
  bool not_null = false;
  bool has_default = false;
  bool generated = false;
  bool counter = false;
  bool reads_loosely = false;
  bool has_code_page = false;
};

struct OdbcColumn {
  std::string name{};
  // As the driver reports them.
  SQLSMALLINT sql_type = 0;
  std::string type_name{};
  size_t size = 0;
  int scale = 0;
  bool is_unsigned = false;
  OdbcColumnFacts facts{};
};

// The name, code and sizes of one column of the statement's result.
OdbcColumn DescribeOdbcColumn(OdbcStatement& statement, size_t index);
// All that a driver tells of each.
std::vector<OdbcColumn> DescribeOdbcResult(OdbcStatement& statement);

// What ODBC's own code for a type says of it.
OdbcKind KindOfSqlType(SQLSMALLINT sql_type);

// What a column holds, once its declaration and the dialect have corrected the driver.
struct OdbcType {
  OdbcKind kind;
  const OdbcTypeRule* rule;      // May be null.
  std::optional<size_t> length;  // Characters, bytes, or a decimal's digits; nothing if they have no known limit.
  int scale;                     // The digits of a fraction, also of a second.
  Column column;

  bool is_converted() const { return rule != nullptr && !rule->select.empty(); }
  // What to select for the column or expression `sql`.
  std::string Select(const std::string& sql) const { return is_converted() ? Fill(rule->select, sql) : sql; }
};

// Throws if the type cannot be read exactly.
OdbcType MapOdbcColumn(const OdbcColumn& column, const OdbcDialect& dialect);

// Whether the type has a zone or an offset. ODBC's own times have none, so a driver would drop it.
bool NamesZone(std::string_view type);
// A type's name in lower case, without its sizes.
std::string BareTypeName(std::string_view type);
const OdbcTypeRule* FindOdbcRule(std::string_view type, const OdbcDialect& dialect);

}  // namespace penstock
