#pragma once

#include <string>
#include <vector>

#include "core/source.h"
#include "db/mysql/connection.h"

namespace penstock {

struct MysqlColumn {
  std::string name;
  std::string type;     // As declared, such as "int unsigned".
  std::string charset;  // Empty if it is not text.
  bool not_null;
  bool has_default;  // A counter is one.
  bool generated;
  std::string comment;
  std::string collation;
};

// A table or a view, as far as the login may see it.
struct MysqlTable {
  std::string database;
  std::string name;
  std::string engine;  // Empty for a view.
  int64_t bytes = 0;
  std::vector<MysqlColumn> columns{};  // Invisible ones too.
  std::vector<std::string> key{};      // The primary key.
  std::string comment{};

  bool is_view() const { return engine.empty(); }
  std::string display() const { return database + '.' + name; }
  std::string sql() const { return QuoteMysqlName(database) + '.' + QuoteMysqlName(name); }
};

std::vector<std::string> MysqlTableNames(MysqlConnection& connection, const std::string& database);

// The database and the name in NAME or DATABASE.NAME, whether or not there is such a table. Either may be quoted.
MysqlTable ParseMysqlName(MysqlConnection& connection, const std::string& database, const std::string& typed);

// Finds such a name, in any letter case that leaves no doubt. Throws with a suggestion.
MysqlTable FindMysqlTable(MysqlConnection& connection, const std::string& database, const std::string& typed);

std::vector<Listing> ListMysqlTables(MysqlConnection& connection, const std::string& database);
std::vector<Listing> ListMysqlDatabases(MysqlConnection& connection);

}  // namespace penstock
