#include "cli/dialects.h"

#include <algorithm>
#include <array>

#include "core/formatted.h"
#include "core/text.h"
#include "db/mysql/declaration.h"
#include "db/mysql/new_columns.h"
#include "db/postgres/declaration.h"
#include "db/postgres/targets.h"
#include "db/sqlite/select.h"
#include "db/sqlite/types.h"
#include "db/sqlserver/declaration.h"
#include "db/sqlserver/syntax.h"
#include "format/ddl/hive.h"
#include "tsql/types.h"

namespace penstock {
namespace {

// `type_for` takes a column, and whether it is a part of the key.
std::vector<std::string> EachType(const Schema& schema, const auto& type_for) {
  std::vector<std::string> types;
  types.reserve(schema.columns.size());
  for (const Column& column : schema.columns)
    types.push_back(type_for(column, std::ranges::contains(schema.key, column.name)));
  return types;
}

constexpr Dialect kHive = {
    .name = "hive",
    .product = "Hive",
    .map = MapHiveDeclaration,
    .types_for =
        [](const Schema& schema) {
          return EachType(schema, [&](const Column& column, bool) { return HiveTypeFor(column, schema.dialect); });
        },
    .quote_column = QuoteHiveColumn,
    .quote_table = QuoteHiveTable,
    .create_schema = [](const std::string& name) { return "CREATE DATABASE IF NOT EXISTS " + QuoteHiveTable(name); },
    .longest_name_characters = 128,
    .lake = true,
};

constexpr Dialect kPostgres = {
    .name = "postgres",
    .product = "PostgreSQL",
    .map = MapPgDeclaration,
    .map_user_type = MapPgUserType,
    .types_for =
        [](const Schema& schema) {
          return EachType(
              schema, [&](const Column& column, bool) { return PgTypeFor(column, schema.dialect, FindBuiltInPgType); });
        },
    .quote_column = [](const std::string& name) { return QuotePgName(name); },
    .create_schema = [](const std::string& name) { return "CREATE SCHEMA IF NOT EXISTS " + QuotePgName(name); },
    .longest_name_bytes = 63,
    .exact_names = true,
};

constexpr Dialect kMysql = {
    .name = "mysql",
    .product = "MySQL",
    .map = MapMysqlDeclaration,
    .types_for = [](const Schema& schema) { return MysqlTypesFor(schema, schema.key); },
    .quote_column = [](const std::string& name) { return Quote(name, '`'); },
    .longest_name_characters = 64,
};

// Its scripts are read as MySQL's, but it has other collations.
constexpr Dialect kMariaDb = [] {
  Dialect dialect = kMysql;
  dialect.product = "MariaDB";
  dialect.types_for = [](const Schema& schema) {
    return MysqlTypesFor(schema, schema.key, [](const std::string& sql) { return !sql.contains("_0900_"); });
  };
  return dialect;
}();

constexpr Dialect kSqlServer = {
    .name = kSqlServerDialect,
    .product = "SQL Server",
    .map = MapTsqlDeclaration,
    .map_user_type =
        [](const Declaration& declaration) { return Column{.name = "", .type = {}, .source_type = declaration.text}; },
    .types_for =
        [](const Schema& schema) {
          return EachType(schema, [&](const Column& column, bool in_key) {
            return TsqlTypeFor(column, schema.dialect, in_key ? TsqlColumnUse::kKey : TsqlColumnUse::kValue);
          });
        },
    .quote_column = [](const std::string& name) { return QuoteTsqlName(name); },
    // CREATE SCHEMA must have a batch to itself, and not every client knows GO.
    .create_schema =
        [](const std::string& name) {
          return Formatted("IF SCHEMA_ID({}) IS NULL EXEC({})", QuoteTsqlText(name),
                           QuoteTsqlText("CREATE SCHEMA " + QuoteTsqlName(name)));
        },
    .longest_name_characters = 128,
};

constexpr Dialect kSqlite = {
    .name = "sqlite",
    .product = "SQLite",
    .map = [](const Declaration& declaration) { return std::optional(MapSqliteDeclaration(declaration.text)); },
    .types_for =
        [](const Schema& schema) {
          return EachType(schema, [&](const Column& column, bool) { return SqliteTypeFor(column, schema.dialect); });
        },
    .quote_column = [](const std::string& name) { return QuoteSqliteName(name); },
};

}  // namespace

const Dialect& FindDialect(std::string_view name) {
  static constexpr std::array kDialects = {&kHive, &kPostgres, &kMysql, &kSqlServer, &kSqlite};
  for (const Dialect* const dialect : kDialects) {
    if (dialect->name == name || EqualsIgnoringCase(dialect->product, name)) return *dialect;
  }
  if (EqualsIgnoringCase(name, kMariaDb.product)) return kMariaDb;
  std::vector<std::string> names;
  names.reserve(kDialects.size());
  for (const Dialect* const dialect : kDialects) names.emplace_back(dialect->name);
  return *kDialects.at(RequireName(name, names, "dialect"));
}

}  // namespace penstock
