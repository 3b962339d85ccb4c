#include "db/mysql/catalog.h"

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

std::optional<int64_t> Figure(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<int64_t>(std::stoll(text));
}

std::vector<std::string> DatabaseNames(MysqlConnection& connection) {
  return connection.Query("SHOW DATABASES").Column(0);
}

std::string UnquoteName(const std::string& typed) { return Unquote(typed, typed.starts_with('"') ? '"' : '`'); }

// The first dot that is not inside quotes.
size_t FindDot(const std::string& typed) {
  const char quote = typed.starts_with('"') || typed.starts_with('`') ? typed.front() : '\0';
  bool quoted = false;
  for (size_t at = 0; at < typed.size(); ++at) {
    quoted ^= typed[at] == quote;
    if (!quoted && typed[at] == '.') return at;
  }
  return std::string::npos;
}

std::string RequireTable(MysqlConnection& connection, const MysqlTable& table) {
  const std::vector<std::string> names = MysqlTableNames(connection, table.database);
  if (const std::optional<size_t> found = FindName(table.name, names)) return names[*found];
  const std::string near = DidYouMean(table.name, names);
  throw Error(ErrorKind::kSource,
              Formatted("there is no table or view named {} in database {}", Excerpt(table.name), table.database))
      .WithHint(near.empty() ? "`penstock ls` lists the tables" : near);
}

}  // namespace

std::vector<std::string> MysqlTableNames(MysqlConnection& connection, const std::string& database) {
  return connection.Query("SHOW TABLES FROM " + QuoteMysqlName(database)).Column(0);
}

MysqlTable ParseMysqlName(MysqlConnection& connection, const std::string& database, const std::string& typed) {
  MysqlTable table{.database = database, .name = UnquoteName(typed), .engine = ""};
  const size_t dot = FindDot(typed);
  if (dot != std::string::npos && (database.empty() || !FindName(typed, MysqlTableNames(connection, database)))) {
    const std::vector<std::string> databases = DatabaseNames(connection);
    table.database =
        databases[RequireName(UnquoteName(typed.substr(0, dot)), databases, "database", ErrorKind::kSource)];
    table.name = UnquoteName(typed.substr(dot + 1));
  }
  if (!table.database.empty()) return table;
  throw Error(ErrorKind::kUsage, "the URL names no database")
      .WithHint("end it with /DATABASE, or name the table as DATABASE.TABLE");
}

MysqlTable FindMysqlTable(MysqlConnection& connection, const std::string& database, const std::string& typed) {
  MysqlTable table = ParseMysqlName(connection, database, typed);
  table.name = RequireTable(connection, table);
  // The catalog may compare names without regard to case, where the server tells the tables apart.
  const auto ask = [&](std::string_view columns, std::string_view view, std::string_view rest) {
    return connection
        .Query(Formatted("SELECT {0} FROM information_schema.{1} WHERE TABLE_SCHEMA = {2} AND TABLE_NAME = {3} AND "
                         "CAST(TABLE_NAME AS BINARY) = CAST({3} AS BINARY) {4}",
                         columns, view, QuoteMysqlLiteral(table.database), QuoteMysqlLiteral(table.name), rest))
        .rows;
  };
  for (const auto& row : ask("ENGINE, DATA_LENGTH, TABLE_COMMENT", "TABLES", "")) {
    table.engine = row[0];
    table.comment = row[2];
    table.bytes = Figure(row[1]).value_or(0);
  }
  for (const auto& row : ask("COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE, COLUMN_DEFAULT IS NOT NULL, "
                             "EXTRA, COLUMN_COMMENT, COLLATION_NAME",
                             "COLUMNS", "ORDER BY ORDINAL_POSITION")) {
    table.columns.push_back({row[0], row[1], row[2], row[3] == "NO" && !table.is_view(),
                             row[4] == "1" || row[5].contains("auto_increment"), row[5].contains(" GENERATED"), row[6],
                             row[7]});
  }

  for (const auto& row : ask("COLUMN_NAME", "STATISTICS", "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")) {
    table.key.push_back(row[0]);
  }
  return table;
}

std::vector<Listing> ListMysqlTables(MysqlConnection& connection, const std::string& database) {
  const MysqlResult tables = connection.Query(
      Formatted("SELECT TABLE_NAME, TABLE_TYPE, TABLE_ROWS, DATA_LENGTH FROM information_schema.TABLES WHERE "
                "TABLE_SCHEMA = {} ORDER BY 1",
                QuoteMysqlLiteral(database)));
  std::vector<Listing> listings;
  for (const auto& row : tables.rows) {
    Listing& listing = listings.emplace_back(
        row[1].ends_with("VIEW") ? Listing{row[0], "view"} : Listing{row[0], "table", Figure(row[2]), Figure(row[3])});
    listing.table = {database, row[0]};
    listing.base_table = listing.kind == "table" && row[1] != "SEQUENCE";
  }
  return listings;
}

std::vector<Listing> ListMysqlDatabases(MysqlConnection& connection) {
  std::vector<Listing> listings;
  for (const std::string& name : DatabaseNames(connection)) listings.push_back({name, "database"});
  return listings;
}

}  // namespace penstock
