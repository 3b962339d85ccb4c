#include "db/postgres/catalog.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

constexpr const char* kFromRelations = R"(
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_temp')";

constexpr const char* kOnlyUsers = " AND n.nspname NOT IN ('pg_catalog', 'information_schema')";

constexpr const char* kWithLocked = R"(
WITH locked AS (SELECT relation FROM pg_catalog.pg_locks
                WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation' AND relation >= 16384))";

PgRelation RelationAt(const PgResult& result, int row) {
  return {result.Text(row, 0), result.Text(row, 1), result.Text(row, 2), result.Text(row, 3).front()};
}

// Takes the quotes off each part of a dotted name.
std::string WithoutQuotes(std::string_view typed) {
  std::string plain;
  bool quoted = false;
  for (size_t i = 0; i < typed.size(); ++i) {
    if (typed[i] != '"') {
      plain += typed[i];
    } else if (quoted && typed.substr(i).starts_with("\"\"")) {
      plain += typed[i++];
    } else {
      quoted = !quoted;
    }
  }
  return plain;
}

[[noreturn]] void ThrowNoRelation(PgConnection& connection, const std::string& name) {
  const PgResult all = connection.Query(std::string("SELECT n.nspname || '.' || c.relname, c.relname, "
                                                    "pg_catalog.pg_table_is_visible(c.oid)") +
                                        kFromRelations + kOnlyUsers);
  const std::vector<std::string> names = all.ColumnText(name.contains('.') ? 0 : 1);
  std::string hint = "`penstock ls` lists the tables";
  if (const std::optional<size_t> nearest = FindNearest(name, names)) {
    const auto row = static_cast<int>(*nearest);
    hint = Formatted("did you mean {}?", all.Boolean(row, 2) ? names[row] : all.Text(row, 0));
  }
  throw Error(ErrorKind::kSource,
              Formatted("there is no table or view named {} in database {}", Excerpt(name), PQdb(connection.get())))
      .WithHint(hint);
}

}  // namespace

PgRelation FindRelation(PgConnection& connection, const std::string& typed) {
  if (std::optional<PgRelation> relation = LookUpRelation(connection, typed)) return std::move(*relation);
  ThrowNoRelation(connection, WithoutQuotes(typed));
}

PgRelation NameNewRelation(PgConnection& connection, const std::string& typed) {
  size_t dot = 0;
  for (bool quoted = false; dot < typed.size() && (quoted || typed[dot] != '.'); ++dot) quoted ^= typed[dot] == '"';
  const bool qualified = dot < typed.size();
  PgRelation relation{"", "", WithoutQuotes(qualified ? typed.substr(dot + 1) : typed)};
  if (qualified) {
    const std::vector<std::string> schemas =
        connection.Query("SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_'").ColumnText(0);
    relation.schema = WithoutQuotes(typed.substr(0, dot));
    if (const std::optional<size_t> found = FindName(relation.schema, schemas)) relation.schema = schemas[*found];
  } else {
    relation.schema = connection.Query("SELECT coalesce(current_schema(), 'public')").Text(0, 0);
  }
  for (const std::string& name : {relation.schema, relation.name}) {
    if (name.size() <= kPgMaxNameBytes) continue;
    throw Error(ErrorKind::kDestination, Formatted("PostgreSQL would cut the name {} to 63 bytes", Excerpt(name)))
        .WithHint("give a shorter one with --to-table");
  }
  return relation;
}

std::optional<PgRelation> LookUpRelation(PgConnection& connection, const std::string& typed) {
  // The best match is the name as typed, then without its quotes, then as SQL would fold it, then in any case.
  const PgResult found = connection.Query(std::string(R"(
SELECT oid, nspname, relname, relkind,
       min(CASE WHEN spelling = $1 THEN 0 WHEN spelling = $2 THEN 1 WHEN spelling = lower($2) THEN 2 ELSE 3 END) AS rank,
       pg_catalog.pg_table_is_visible(oid)
FROM (SELECT c.oid, n.nspname, c.relname, c.relkind)") +
                                              kFromRelations + R"() r,
     LATERAL (VALUES (nspname || '.' || relname, true), (relname::text, false),
                     (format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""')), true),
                     (format('"%s"', replace(relname, '"', '""')), false)) s(spelling, qualified)
WHERE lower(spelling COLLATE "default") IN (lower($1::text), lower($2::text))
  AND (qualified OR pg_catalog.pg_table_is_visible(oid))
GROUP BY 1, 2, 3, 4 ORDER BY rank, 2, 3)",
                                          {typed, WithoutQuotes(typed)});
  if (found.rows() == 0) return std::nullopt;
  if (found.rows() > 1 && found.Integer(0, 4) == found.Integer(1, 4)) {
    throw Error(ErrorKind::kSource, Formatted("{} could be {} or {}", Excerpt(typed), RelationAt(found, 0).sql(),
                                              RelationAt(found, 1).sql()))
        .WithHint("give the name in its exact letter case");
  }
  PgRelation relation = RelationAt(found, 0);
  relation.visible = found.Boolean(0, 5);
  return relation;
}

std::vector<Listing> ListRelations(PgConnection& connection) {
  // The planner's figures, since asking for a table's size waits for any lock on it.
  const PgResult result = connection.Query(std::string(R"(
SELECT n.nspname || '.' || c.relname,
       CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table'
                      WHEN 'p' THEN 'partitioned table' ELSE CASE WHEN c.relispartition THEN 'partition' ELSE 'table' END END,
       CASE WHEN c.reltuples >= 0 AND c.relkind <> 'v' THEN c.reltuples::int8 END,
       CASE WHEN c.relpages > 0 THEN current_setting('block_size')::int8 *
         (c.relpages::int8 + coalesce((SELECT t.relpages FROM pg_catalog.pg_class t WHERE t.oid = c.reltoastrelid), 0)) END,
       n.nspname, c.relname, pg_catalog.pg_table_is_visible(c.oid), c.relkind IN ('r', 'p') AND NOT c.relispartition)") +
                                           kFromRelations + kOnlyUsers + " ORDER BY n.nspname, c.relname");
  std::vector<Listing> listings;
  for (int row = 0; row < result.rows(); ++row) {
    const auto figure = [&](int column) {
      return result.IsNull(row, column) ? std::nullopt : std::optional(result.Integer(row, column));
    };
    listings.push_back({result.Text(row, 0), result.Text(row, 1), figure(2), figure(3),
                        TableName{result.Text(row, 4), result.Text(row, 5), result.Boolean(row, 6)},
                        result.Boolean(row, 7)});
  }
  return listings;
}

std::vector<Listing> ListDatabases(PgConnection& connection) {
  std::vector<Listing> listings;
  const char* query = "SELECT datname FROM pg_catalog.pg_database WHERE datallowconn AND NOT datistemplate ORDER BY 1";
  for (const std::string& name : connection.Query(query).ColumnText(0)) listings.push_back({name, "database"});
  return listings;
}

PgConstraints FindConstraints(PgConnection& connection, const PgRelation& relation) {
  // A constraint need not reach a table's heirs, though it does its partitions.
  const PgResult result = connection.Query(R"(
SELECT a.attname,
       a.attnotnull AND c.relkind <> 'f' AND (c.relkind = 'p' OR NOT c.relhassubclass OR $2) AND NOT EXISTS (
         SELECT FROM pg_catalog.pg_constraint v
         WHERE v.conrelid = c.oid AND v.contype = 'n' AND v.conkey[1] = a.attnum AND NOT v.convalidated),
       array_position(k.conkey, a.attnum) AS position, has_column_privilege(c.oid, a.attnum, 'SELECT'),
       row_security_active(c.oid)
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p' AND (c.relkind = 'p' OR NOT c.relhassubclass OR $2)
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY position)",
                                           {relation.oid, relation.only ? "t" : "f"});
  PgConstraints constraints;
  for (int row = 0; row < result.rows(); ++row) {
    if (result.Boolean(row, 1)) constraints.not_null.push_back(result.Text(row, 0));
    if (!result.IsNull(row, 2)) constraints.key.push_back(result.Text(row, 0));
    if (row == 0 && !result.IsNull(row, 2) && result.Boolean(row, 3)) constraints.indexed = result.Text(row, 0);
    constraints.row_security = result.Boolean(row, 4);
  }
  return constraints;
}

std::map<std::string, std::vector<std::string>> FindHeirs(PgConnection& connection) {
  const PgResult result = connection.Query(R"(
WITH RECURSIVE line(ancestor, heir) AS (
  SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class c ON c.oid = inhrelid WHERE NOT c.relispartition
  UNION SELECT ancestor, inhrelid FROM line JOIN pg_catalog.pg_inherits ON inhparent = heir)
SELECT an.nspname, a.relname, hn.nspname, h.relname
FROM line JOIN pg_catalog.pg_class a ON a.oid = ancestor JOIN pg_catalog.pg_namespace an ON an.oid = a.relnamespace
JOIN pg_catalog.pg_class h ON h.oid = heir JOIN pg_catalog.pg_namespace hn ON hn.oid = h.relnamespace ORDER BY 3, 4)");
  std::map<std::string, std::vector<std::string>> heirs;
  for (int row = 0; row < result.rows(); ++row) {
    const auto name = [&](int column) {
      return PgRelation{"", result.Text(row, column), result.Text(row, column + 1)}.sql();
    };
    heirs[name(0)].push_back(name(2));
  }
  return heirs;
}

std::vector<PgLeaf> FindLeaves(PgConnection& connection, const PgRelation& relation) {
  const PgResult result = connection.Query(R"(
WITH RECURSIVE family(oid) AS (
  SELECT $1::oid
  UNION SELECT i.inhrelid FROM pg_catalog.pg_inherits i JOIN family f ON i.inhparent = f.oid
  WHERE NOT i.inhdetachpending AND NOT $2)
SELECT c.oid, n.nspname, c.relname, c.relkind,
       pg_catalog.pg_relation_size(c.oid) / current_setting('block_size')::int8, pg_catalog.pg_table_size(c.oid),
       c.relam = 2 AND c.relkind <> 'f',
       has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'),
       row_security_active(c.oid) OR row_security_active($1::oid)
FROM family f JOIN pg_catalog.pg_class c ON c.oid = f.oid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind <> 'p' AND NOT pg_catalog.pg_is_other_temp_schema(n.oid) ORDER BY c.oid)",
                                           {relation.oid, relation.only ? "t" : "f"});
  std::vector<PgLeaf> leaves;
  leaves.reserve(result.rows());
  for (int row = 0; row < result.rows(); ++row) {
    leaves.push_back({RelationAt(result, row), result.Integer(row, 4), result.Integer(row, 5), result.Boolean(row, 6),
                      result.Boolean(row, 7), result.Boolean(row, 8)});
  }
  return leaves;
}

std::string FindVolatileFunction(PgConnection& connection, const std::set<std::string>& names) {
  return connection
      .Query(R"(
SELECT min(proname::text) FROM pg_catalog.pg_proc
WHERE proname = ANY (string_to_array($1, ',')::name[]) AND provolatile = 'v' AND prorettype <> 'void'::regtype)",
             {Join({names.begin(), names.end()}, ",")})
      .Text(0, 0);
}

bool LockedTablesChanged(PgConnection& connection) {
  // A catalog row that the snapshot shows has an xmax if a later transaction replaced it. Only the low 32 bits of that
  // transaction's ID are there; the rest follow from the oldest one that the snapshot takes to be running.
  const PgResult changes = connection.Query(std::string(kWithLocked) + R"(,
replaced(by) AS (
  SELECT xmax FROM pg_catalog.pg_class WHERE oid IN (TABLE locked)
  UNION ALL SELECT xmax FROM pg_catalog.pg_inherits WHERE inhparent IN (TABLE locked)
  UNION ALL SELECT xmax FROM pg_catalog.pg_rewrite WHERE ev_class IN (TABLE locked))
SELECT FROM replaced, txid_snapshot_xmin(txid_current_snapshot()) oldest,
            LATERAL (SELECT (by::text::int8 - oldest) & 4294967295) d(later)
WHERE CASE WHEN by::text <> '0' AND later < 2147483648 THEN txid_status(oldest + later) = 'committed' END
UNION ALL SELECT FROM locked l WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = l.relation))");
  return changes.rows() > 0 || LockedSchemasRenamed(connection);
}

bool LockedSchemasRenamed(PgConnection& connection) {
  // pg_namespace is read as of the snapshot, while regnamespace looks at the catalog as it is now.
  const PgResult renamed = connection.Query(std::string(kWithLocked) + R"(
SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid IN (TABLE locked) AND quote_ident(n.nspname) <> n.oid::regnamespace::text)");
  return renamed.rows() > 0;
}

}  // namespace penstock
