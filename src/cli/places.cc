#include "cli/places.h"

#include <format>

#include "cli/terminal.h"
#include "core/text.h"
#include "core/url.h"
#include "db/mysql/mysql.h"
#include "db/odbc/odbc.h"
#include "db/postgres/postgres.h"
#include "db/sqlite/sqlite.h"
#include "db/sqlserver/sqlserver.h"

namespace penstock {

namespace {

std::optional<std::string> SqlitePath(const std::string& place) {
  if (!Lower(place).starts_with("sqlite:")) return std::nullopt;
  std::string path = place.substr(7);
  if (path.starts_with("//")) path.erase(0, 2);
  if (path.empty()) throw Error(ErrorKind::kUsage, "sqlite: needs a path").WithHint("write sqlite:shop.db");
  return path;
}

bool IsOdbc(const std::string& place) { return Lower(place).starts_with("odbc:"); }

bool IsPostgres(const std::string& place) { return UrlScheme(place) == "postgres" || UrlScheme(place) == "postgresql"; }

bool IsMysql(const std::string& place) { return UrlScheme(place) == "mysql" || UrlScheme(place) == "mariadb"; }

bool IsSqlServer(const std::string& place) { return UrlScheme(place) == "sqlserver" || UrlScheme(place) == "mssql"; }

}  // namespace

LoadConnector FindLoadable(const std::string& place) {
  if (const std::optional<std::string> path = SqlitePath(place)) return SqliteConnector(*path);
  if (IsOdbc(place)) return OdbcConnector(place.substr(5));
  if (IsPostgres(place)) return PostgresConnector(ParseUrl(place), AskPassword);
  if (IsMysql(place)) return MysqlConnector(ParseUrl(place), AskPassword);
  if (IsSqlServer(place)) return SqlServerConnector(ParseUrl(place), AskPassword);
  FindDatabase(place);  // Throws if it is not a path either.
  return {};
}

SourceOpener FindDatabase(const std::string& place) {
  if (place.empty()) throw Error(ErrorKind::kUsage, "a place is empty").WithHint("is a shell variable not set?");
  if (const std::optional<std::string> path = SqlitePath(place)) return SqliteOpener(*path);
  if (IsOdbc(place)) return OdbcOpener(place.substr(5));
  const std::string scheme = UrlScheme(place);
  if (IsPostgres(place)) return PostgresOpener(ParseUrl(place), AskPassword);
  if (IsMysql(place)) return MysqlOpener(ParseUrl(place), AskPassword);
  if (IsSqlServer(place)) return SqlServerOpener(ParseUrl(place), AskPassword);
  // A mistyped URL must not become a directory, least of all one with a password in its name.
  const bool path = scheme.empty() && place != "-" && !place.contains("://") && !place.contains(":/") &&
                    HidePasswords(place) == place;
  if (path || scheme == "file" || place.starts_with('/') || place.starts_with("./")) return {};
  const std::string hint =
      DidYouMean(scheme + "://", {"postgres://", "mysql://", "mariadb://", "sqlserver://", "sqlite://"});
  throw Error(ErrorKind::kUsage, std::format("penstock does not know places like {}",
                                             Excerpt(scheme.empty() ? HidePasswords(place) : scheme + "://...")))
      .WithHint(hint.empty() || scheme.empty() ? "a place is postgres://..., mysql://..., sqlite:PATH or a path"
                                               : hint);
}

std::string LocalPath(const std::string& place) {
  if (UrlScheme(place) != "file") return place;
  const std::string path = place.substr(7);
  if (!path.starts_with('/')) throw Error(ErrorKind::kUsage, "a file URL starts with file:///");
  return PercentDecode(path);
}

}  // namespace penstock
