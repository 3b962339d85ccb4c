#pragma once

#include <bit>
#include <string>
#include <vector>

#include "db/load/target.h"
#include "db/odbc/catalog.h"

namespace penstock {

// What a loader must know of a column. It travels as TargetColumn::code, since another connection may load.
struct OdbcTargetCode {
  SQLSMALLINT sql_type;
  uint16_t ticks_per_minute;
  OdbcKind kind;
  uint8_t scale;
  bool counter;
  bool has_code_page;

  static OdbcTargetCode Of(const TargetColumn& target) { return std::bit_cast<OdbcTargetCode>(target.code); }
};

TargetTable DescribeOdbcTarget(OdbcCatalog& catalog, const TableName& table, const OdbcDialect& dialect);

enum class OdbcColumnUse : uint8_t { kValue, kKey };

// Chooses the types of new columns from those that the driver lists.
class OdbcTypeChooser {
 public:
  explicit OdbcTypeChooser(OdbcConnection& connection);

  std::string TypeFor(const Column& column, const std::string& source_dialect, OdbcColumnUse use) const;

 private:
  struct Offer {
    std::string name;
    SQLSMALLINT sql_type;
    int64_t max_size;
    int max_scale;
    bool sized;     // It takes a length or a precision.
    bool ordinary;  // It is not unsigned, money, a counter or a time with a zone.
  };

  bool CanRestore(const Column& column, OdbcColumnUse use) const;
  std::string Closest(const Type& type, OdbcColumnUse use) const;

  const OdbcConnection* connection_;
  std::vector<Offer> offers_;  // For each of ODBC's types, the closest comes first.
};

// Throws if the database would cut the name. `limit` is the SQLGetInfo that gives the most bytes.
void RequireShortName(const OdbcConnection& connection, const std::string& name, SQLUSMALLINT limit);

}  // namespace penstock
