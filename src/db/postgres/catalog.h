#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/source.h"
#include "db/postgres/connection.h"

// Questions to PostgreSQL's catalog.
namespace penstock {

struct PgRelation {
  std::string oid;
  std::string schema;
  std::string name;
  char kind = 'r';      // pg_class.relkind
  bool visible = true;  // On the search path.
  bool only = false;    // It is meant without the tables that inherit from it.

  std::string sql() const { return QuotePgName(schema) + '.' + QuotePgName(name); }
  std::string display() const { return schema + '.' + name; }
  TableName table_name() const { return {schema, name, visible}; }
  bool is_stored() const { return kind == 'r' || kind == 'p' || kind == 'm'; }
};

// Finds a table or view by [SCHEMA.]NAME, quoted or not, in any letter case that leaves no doubt.
std::optional<PgRelation> LookUpRelation(PgConnection& connection, const std::string& typed);
// The same, but throws if there is none.
PgRelation FindRelation(PgConnection& connection, const std::string& typed);
// The schema and name that a table would get if it were created as `typed`. The schema may not exist.
PgRelation NameNewRelation(PgConnection& connection, const std::string& typed);

std::vector<Listing> ListRelations(PgConnection& connection);
std::vector<Listing> ListDatabases(PgConnection& connection);

struct PgConstraints {
  std::vector<std::string> key;
  std::vector<std::string> not_null;
  std::string indexed;  // The key's first column, if the login may read it.
  bool row_security = false;
};
PgConstraints FindConstraints(PgConnection& connection, const PgRelation& relation);

// For each table that others inherit from, all of those, at any depth, as SQL names them. Partitions do not count.
std::map<std::string, std::vector<std::string>> FindHeirs(PgConnection& connection);

// A table whose own pages hold rows of the one being read: that one itself, a partition, or an heir.
struct PgLeaf {
  PgRelation relation;
  int64_t pages = 0;
  int64_t bytes = 0;  // With its long values, which lie elsewhere.
  bool heap = false;
  bool readable = false;
  bool row_security = false;  // On it, or on the table being read.
};
std::vector<PgLeaf> FindLeaves(PgConnection& connection, const PgRelation& relation);

// One of these plain names that a volatile function with a result has, or an empty string.
std::string FindVolatileFunction(PgConnection& connection, const std::set<std::string>& names);

// Whether a table or view that this transaction has locked was truncated, rewritten, redefined or swapped for another
// after its snapshot was taken. The snapshot may then show it as empty.
bool LockedTablesChanged(PgConnection& connection);

// Whether the schema of such a table has been renamed, which no lock prevents. Its name may now lead to another table.
bool LockedSchemasRenamed(PgConnection& connection);

}  // namespace penstock
