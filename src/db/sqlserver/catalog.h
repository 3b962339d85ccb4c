#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/sqlserver/connection.h"
#include "tsql/types.h"

namespace penstock {

// A table or a view.
struct SqlServerTable {
  TableName name;
  std::string id{};  // Empty if it does not exist.
  bool view = false;
  bool servers_own = false;

  bool exists() const { return !id.empty(); }
  std::string sql() const;
  std::string display() const { return name.schema + '.' + name.name; }
};

struct SqlServerKeys {
  std::vector<std::string> primary;
  std::vector<std::string> clustered;  // The order in which the rows are stored, if they have one.
};

struct SqlServerTableTraits {
  bool memory_optimized = false;
  bool history = false;      // Of a temporal table.
  bool referred_to = false;  // By a foreign key, even one that the login may not see.
};

// What one connection's database holds. It must not outlive the connection.
class SqlServerCatalog {
 public:
  explicit SqlServerCatalog(SqlServerConnection& connection) : connection_(&connection) {}

  std::vector<Listing> ListDatabases();
  std::vector<Listing> ListTables();

  // As they were when first asked for, or since Forget().
  const std::vector<SqlServerTable>& Tables();
  void Forget() { tables_.reset(); }
  std::vector<std::string> Schemas();

  // The table that `typed` names, ignoring case where that leaves no doubt; or the one that it would name.
  SqlServerTable Resolve(const std::string& typed);
  // Throws, with a suggestion, if there is none.
  SqlServerTable Require(const std::string& typed);

  // `table` is SQL.
  std::vector<SqlServerColumn> ColumnsOf(const std::string& table);
  // The columns that a statement would give, without running it. One with no name has an empty one.
  std::vector<SqlServerColumn> Describe(const std::string& statement);
  SqlServerKeys KeysOf(const SqlServerTable& table);
  std::optional<int64_t> EstimateRows(const SqlServerTable& table);

  SqlServerTableTraits TraitsOf(const SqlServerTable& table);
  int CodePageOf(const std::string& collation);

  // For each table's ID, the columns whose values the server would replace with masks for this login.
  const std::multimap<std::string, std::string>& MaskedColumns();
  // Whether row-level security hides rows of the table, as far as the login may know.
  bool HasRowFilter(const SqlServerTable& table);

 private:
  // Nothing, if the server is too old to have that view.
  TdsResult QueryIfKnown(const std::string& view, const std::string& statement);
  void SetCollation(SqlServerColumn& column, const std::string& collation);
  std::map<std::string, int64_t> CountRows(const std::string& condition);

  SqlServerConnection* connection_;
  std::optional<std::vector<SqlServerTable>> tables_;
  std::map<std::string, int> code_pages_;
  std::optional<std::multimap<std::string, std::string>> masked_;
  std::optional<TdsResult> filtered_;
};

}  // namespace penstock
