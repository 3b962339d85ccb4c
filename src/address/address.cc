#include "address/address.h"

#include <algorithm>
#include <array>
#include <map>

#include "address/config.h"
#include "address/jdbc.h"
#include "address/jdbc_properties.h"
#include "core/formatted.h"
#include "core/text.h"
#include "db/properties.h"

namespace penstock {
namespace {

// What follows `prefix`, whose case does not matter.
std::optional<std::string> After(std::string_view prefix, const std::string& text) {
  return Lower(text).starts_with(prefix) ? std::optional(text.substr(prefix.size())) : std::nullopt;
}

[[noreturn]] void ThrowUnknown(const std::string& place) {
  const std::string scheme = UrlScheme(place);
  const std::string near = scheme.empty() ? ""
                                          : DidYouMean(scheme + "://", {"postgres://", "mysql://", "mariadb://",
                                                                        "sqlserver://", "sqlite://", "hive://"});
  throw Error(ErrorKind::kUsage, Formatted("penstock does not know places like {}",
                                           Excerpt(scheme.empty() ? HidePasswords(place) : scheme + "://...")))
      .WithHint(near.empty() ? "a place is postgres://..., mysql://..., sqlserver://..., sqlite:PATH, odbc:STRING, "
                               "jdbc:..., hive://..., dump:DIR, @NAME or a path"
                             : near);
}

// SQL*Plus's user/password@database. With an equals sign, it is more likely a partition.
bool IsLikeOracleLogin(const std::string& place) {
  const size_t at = place.rfind('@');
  return at != std::string::npos && place.find('/') < at && place.find_first_of("./~") != 0 && !place.contains('=');
}

bool IsStoreAddress(const std::string& place) {
  static constexpr std::array kSchemes = {"s3",  "s3a", "s3n",  "abfs",    "abfss",    "wasb", "wasbs",
                                          "adl", "gs",  "hdfs", "webhdfs", "swebhdfs", "hftp"};
  return std::ranges::contains(kSchemes, UrlScheme(place));
}

Address ParseAddress(const std::string& place, Config& config) {
  static const std::map<std::string, std::string> kServers = {{"postgres", "postgres"},
                                                              {"postgresql", "postgres"},
                                                              {"mysql", "mysql"},
                                                              {"mariadb", "mysql"},
                                                              {"sqlserver", "sqlserver"}};
  if (place.empty()) throw Error(ErrorKind::kUsage, "a place is empty").WithHint("is a shell variable not set?");
  if (const auto rest = After("jdbc:", place)) return TranslateJdbc(*rest, config);
  if (const auto rest = After("odbc:", place)) return OdbcAddress{*rest};
  if (const auto rest = After("sqlite:", place)) {
    std::string path = After("//", *rest).value_or(*rest);
    if (path.empty()) throw Error(ErrorKind::kUsage, "sqlite: needs a path").WithHint("write sqlite:shop.db");
    return SqliteAddress{std::move(path)};
  }
  if (UrlScheme(place) == "hive" || UrlScheme(place) == "thrift") return CatalogAddress{ParseUrl(place)};
  for (const std::string prefix : {"catalog:", "dump:"}) {
    const std::optional<std::string> rest = After(prefix, place);
    if (!rest) continue;
    const Address directory = ParseAddress(*rest, config);
    if (const auto* const files = std::get_if<FilesAddress>(&directory))
      return CatalogAddress{.directory = files->path, .dump = prefix == "dump:"};
    throw Error(ErrorKind::kUsage, prefix + " needs a directory").WithHint(Formatted("write {}warehouse", prefix));
  }
  if (const auto server = kServers.find(UrlScheme(place)); server != kServers.end()) {
    Url url = ParseUrl(place);
    RefuseStrayPassword(url.parameters);
    url.scheme = server->second;
    return url;
  }
  if (const auto path = After("file://", place)) {
    if (!path->starts_with('/')) throw Error(ErrorKind::kUsage, "a file URL starts with file:///");
    return FilesAddress{PercentDecode(*path)};
  }
  if (IsStoreAddress(place)) return FilesAddress{place};
  // A mistyped URL must not become a directory, least of all one with a password in its name.
  const bool partition = place.contains('/') && place.find_first_of(":;?@ ") == std::string::npos;
  const bool plain = !place.contains(":/") && (partition || HidePasswords(place) == place);
  if (!plain && !place.starts_with('/') && !place.starts_with("./")) ThrowUnknown(place);
  if (IsLikeOracleLogin(place)) {
    throw Error(ErrorKind::kUsage, "a place looks like user/password@database, and so is not shown")
        .WithHint("write jdbc:oracle:thin: before an Oracle login, or ./ before a path");
  }
  return FilesAddress{place};
}

void RemoveKeys(Properties& properties, const std::vector<std::string>& lower_keys) {
  std::erase_if(properties, [&](const auto& pair) { return std::ranges::contains(lower_keys, Lower(pair.first)); });
}

// A saved user or password takes the place of the URL's.
void SetLogin(const SavedConnection& saved, Address& address) {
  if (!saved.user && !saved.has_password()) return;
  auto* const catalog = std::get_if<CatalogAddress>(&address);
  if (Url* const url = catalog != nullptr && catalog->metastore ? &*catalog->metastore : std::get_if<Url>(&address)) {
    if (saved.user) {
      RemoveKeys(url->parameters, {"user"});
      url->user = *saved.user;
    }
    if (saved.has_password()) {
      RemoveKeys(url->parameters, {"password"});
      url->password = saved.ReadPassword();
    }
  } else if (auto* const odbc = std::get_if<OdbcAddress>(&address)) {
    Properties properties = SplitProperties(odbc->connection_string);
    if (saved.user) {
      RemoveKeys(properties, {"uid", "user", "username"});
      properties.emplace_back("UID", *saved.user);
    }
    if (saved.has_password()) {
      RemoveKeys(properties, {"pwd", "password"});
      properties.emplace_back("PWD", saved.ReadPassword());
    }
    odbc->connection_string = JoinProperties(properties);
  } else {
    throw Error(ErrorKind::kUsage, "files and SQLite have no user or password");
  }
}

Address ResolveSaved(const SavedConnection& saved, const std::optional<std::string>& below, Config& config) {
  if (saved.url.starts_with('@')) throw Error(ErrorKind::kUsage, "a connection cannot name another");
  Address address = ParseAddress(saved.url, config);
  if (auto* const files = std::get_if<FilesAddress>(&address)) {
    if (!IsStoreAddress(files->path)) files->path = config.Locate(files->path);
    if (below) files->path += (files->path.ends_with('/') ? "" : "/") + *below;
  } else if (auto* const catalog = std::get_if<CatalogAddress>(&address)) {
    std::string& path = catalog->metastore ? catalog->metastore->path : catalog->directory;
    if (!catalog->metastore && !IsStoreAddress(path)) path = config.Locate(path);
    if (below) path += (path.empty() || path.ends_with('/') ? "" : "/") + *below;
  } else if (below) {
    throw Error(ErrorKind::kUsage, "it is a database, so no path can follow its name")
        .WithHint("name a table with --table or --to-table");
  }
  if (auto* const sqlite = std::get_if<SqliteAddress>(&address)) sqlite->path = config.Locate(sqlite->path);
  SetLogin(saved, address);
  return address;
}

}  // namespace

Address ResolveAddress(const std::string& place, Config& config) {
  if (!place.starts_with('@')) return ParseAddress(place, config);
  const size_t slash = std::min(place.find('/'), place.size());
  const SavedConnection& saved = config.FindConnection(place.substr(1, slash - 1));
  try {
    return ResolveSaved(saved, After("/", place.substr(slash)), config);
  } catch (Error& error) {
    error.AddContext(Formatted("connection @{} ({})", saved.name, saved.origin));
    throw;
  }
}

}  // namespace penstock
