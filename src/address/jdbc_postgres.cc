#include <map>

#include "address/jdbc.h"
#include "address/jdbc_properties.h"
#include "core/text.h"
#include "db/login.h"

namespace penstock {
namespace {

constexpr std::string_view kPostgresTuning =
    "adaptiveFetch allowEncodingChanges assumeMinServerVersion autosave binaryTransfer binaryTransferDisable "
    "binaryTransferEnable cancelSignalTimeout characterEncoding charSet cleanupSavepoints databaseMetadataCacheFields "
    "defaultRowFetchSize hostRecheckSeconds jaasApplicationName jaasLogin loggerFile loggerLevel loglevel "
    "logUnclosedConnections loginTimeout maxResultBuffer preferQueryMode prepareThreshold "
    "preparedStatementCacheQueries "
    "preparedStatementCacheSizeMiB protocolVersion readOnlyMode receiveBufferSize reWriteBatchedInserts sendBufferSize "
    "socketTimeout stringtype tcpKeepAlive tcpNoDelay unknownLength useUnicode gsslib";

std::optional<std::string> TlsMode(JdbcProperties& properties) {
  std::optional<std::string> mode =
      properties.TakeChoice("sslmode", "disable allow prefer require verify-ca verify-full");
  // The key alone means true, which to this driver is more than it is to libpq.
  const std::optional<std::string> ssl = properties.Take("ssl").transform(Lower);
  if (ssl && ssl != "" && ssl != "true" && ssl != "false") throw JdbcProperties::Refusal("ssl", "it is true or false");
  const std::string factory = properties.Take("sslfactory").value_or("");
  const bool unchecked = factory == "org.postgresql.ssl.NonValidatingFactory";
  if (unchecked ? mode.value_or("").starts_with("verify") : !factory.empty() && !factory.ends_with(".LibPQFactory")) {
    throw JdbcProperties::Refusal("sslfactory", "say what to check with sslmode and sslrootcert=CA.pem instead");
  }
  if (mode) return mode;
  if (ssl && ssl != "false") return unchecked ? "require" : "verify-full";
  return ssl || unchecked ? std::optional<std::string>("prefer") : std::nullopt;
}

// The server splits its options at blanks.
std::string EscapeOption(std::string_view value) {
  std::string escaped;
  for (const char c : value) escaped.append(c == '\\' || Trim({&c, 1}).empty() ? 1 : 0, '\\') += c;
  return escaped;
}

void AddOptions(JdbcProperties& properties, Properties& to) {
  std::string options = properties.Take("options").value_or(Environment("PGOPTIONS").value_or(""));
  if (const auto schema = properties.Take("currentSchema")) options += " -c search_path=" + EscapeOption(*schema);
  if (properties.TakeFlag("readOnly") == true) options += " -c default_transaction_read_only=on";
  if (!options.empty()) to.emplace_back("options", options);
}

void AddHostChoice(JdbcProperties& properties, Properties& to) {
  static const std::map<std::string, std::string> kKinds = {{"any", "any"},
                                                            {"primary", "read-write"},
                                                            {"master", "read-write"},
                                                            {"secondary", "read-only"},
                                                            {"slave", "read-only"},
                                                            {"prefersecondary", "prefer-standby"},
                                                            {"preferslave", "prefer-standby"}};
  const auto kind =
      properties.TakeChoice("targetServerType", "any primary master secondary slave preferSecondary preferSlave");
  if (kind) to.emplace_back("target_session_attrs", kKinds.at(*kind));
  if (properties.TakeFlag("loadBalanceHosts") == true) to.emplace_back("load_balance_hosts", "random");
}

}  // namespace

Url FromJdbcPostgres(const std::string& rest) {
  auto [server, query] = CutAt(rest, '?');
  if (!server.starts_with("//")) server = "//localhost/" + (server == "/" ? "" : server);
  Url url = ParseJdbcServer("postgres", server, "jdbc:postgresql://host:5432/db?key=value&key=value");
  JdbcProperties properties(SplitQuery(query, UrlEncoding::kForm));
  Properties& to = url.parameters;
  properties.PassEach("user password service sslcert sslkey sslpassword sslrootcert sslnegotiation", to);
  properties.Pass("ApplicationName", "application_name", to);
  properties.Pass("channelBinding", "channel_binding", to);
  properties.Pass("connectTimeout", "connect_timeout", to);
  properties.Pass("kerberosServerName", "krbsrvname", to);
  properties.Pass("requireAuth", "require_auth", to);
  if (const auto mode = properties.TakeChoice("gssEncMode", "disable allow prefer require")) {
    to.emplace_back("gssencmode", mode == "allow" ? "prefer" : *mode);
  }
  if (const auto mode = TlsMode(properties)) to.emplace_back("sslmode", *mode);
  AddOptions(properties, to);
  AddHostChoice(properties, to);
  properties.Refuse("authenticationPluginClassName socketFactory sslhostnameverifier sslpasswordcallback",
                    "penstock runs no Java classes");
  properties.Ignore(kPostgresTuning);
  properties.Finish();
  return url;
}

}  // namespace penstock
