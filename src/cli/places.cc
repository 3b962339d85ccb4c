#include "cli/places.h"

#include "address/config.h"
#include "cli/terminal.h"
#include "db/login.h"
#include "db/mysql/mysql.h"
#include "db/odbc/odbc.h"
#include "db/postgres/postgres.h"
#include "db/sqlite/sqlite.h"
#include "db/sqlserver/sqlserver.h"

namespace penstock {
namespace {

const Url* ServerAt(const Address& address, std::string_view scheme) {
  const Url* const url = std::get_if<Url>(&address);
  return url != nullptr && url->scheme == scheme ? url : nullptr;
}

}  // namespace

SourceOpener FindDatabase(const Address& address, const Address& destination) {
  if (const auto* sqlite = std::get_if<SqliteAddress>(&address)) return SqliteOpener(sqlite->path);
  if (const auto* odbc = std::get_if<OdbcAddress>(&address)) return OdbcOpener(odbc->connection_string);
  if (const Url* url = ServerAt(address, "postgres")) {
    const bool into_postgres = ServerAt(destination, "postgres") != nullptr;
    return PostgresOpener(*url, AskPassword, into_postgres ? Infinities::kKept : Infinities::kUnfit);
  }
  if (const Url* url = ServerAt(address, "mysql"))
    return MysqlOpener(*url, AskPassword,
                       ServerAt(destination, "mysql") != nullptr ? OddDates::kKept : OddDates::kUnfit);
  if (const Url* url = ServerAt(address, "sqlserver")) return SqlServerOpener(*url, AskPassword);
  return {};
}

LoadConnector FindLoadable(const Address& address) {
  if (const auto* sqlite = std::get_if<SqliteAddress>(&address)) return SqliteConnector(sqlite->path);
  if (const auto* odbc = std::get_if<OdbcAddress>(&address)) return OdbcConnector(odbc->connection_string);
  if (const Url* url = ServerAt(address, "postgres")) return PostgresConnector(*url, AskPassword);
  if (const Url* url = ServerAt(address, "mysql")) return MysqlConnector(*url, AskPassword);
  if (const Url* url = ServerAt(address, "sqlserver")) return SqlServerConnector(*url, AskPassword);
  return {};
}

StoreOptions StoreOptionsFor(Config& config, size_t memory_bytes, const CancelToken& cancel, FileDetails layout) {
  return {.cancel = &cancel,
          .transfer_bytes = memory_bytes / 4,
          .mounted = std::bind_front(&Config::Mounted, &config),
          .layout = std::move(layout)};
}

}  // namespace penstock
