#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/load/load_connection.h"
#include "db/odbc/types.h"

namespace penstock {

struct OdbcTable {
  TableName name;
  std::string kind{};  // In lower case. Empty if there is no such table.

  bool is_stored() const { return kind == "table" || kind == "base table"; }
  std::string display() const { return (name.schema.empty() ? "" : name.schema + '.') + name.name; }
};

// What the database says of its tables. Make it before any transaction begins, since it tries what may fail.
class OdbcCatalog {
 public:
  explicit OdbcCatalog(OdbcConnection& connection);

  std::vector<Listing> List();

  // The table that [SCHEMA.]NAME names, or would name.
  OdbcTable Find(const std::string& typed);
  // Throws, with a suggestion, if there is none.
  OdbcTable Require(const std::string& typed);
  bool Has(const TableName& table);
  bool HasSchema(const std::string& schema);
  // In one schema, or in all if that is empty.
  std::vector<OdbcTable> Tables(const std::string& schema, const std::string& name = "");

  std::vector<OdbcColumnFacts> Columns(const TableName& table);
  std::vector<std::string> Key(const TableName& table);
  std::vector<Referrer> Referrers(const TableName& table);

  // Runs one of the dialect's queries about the table.
  std::vector<OdbcRow> Ask(std::string_view query, const TableName& table);

  // How a result shows those columns of the table, with their facts.
  std::vector<OdbcColumn> Describe(const TableName& table, const std::vector<OdbcColumnFacts>& columns);

 private:
  std::vector<std::string> Schemas();
  bool IsAbout(const OdbcRow& row, const TableName& table) const;
  std::u16string Pattern(const std::string& name) const;

  TableName Named(std::string schema, std::string name) const;

  OdbcConnection* connection_;
  std::vector<std::string> search_path_;  // Empty if it is not known.
  std::string database_;
  std::string escape_;
};

// Runs SELECT `list` FROM `from` for no rows.
std::vector<OdbcColumn> ProbeOdbcColumns(OdbcConnection& connection, const std::string& list, const std::string& from);

}  // namespace penstock
