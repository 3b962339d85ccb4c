#include <map>

#include "address/jdbc.h"
#include "address/jdbc_properties.h"
#include "core/text.h"

// MySQL's Connector/J and MariaDB's, whose properties overlap.
namespace penstock {
namespace {

// The character sets are among these because the server converts text from its columns' own, whatever the client's.
constexpr std::string_view kMysqlTuning =
    "allowLoadLocalInfile allowLocalInfile allowMultiQueries allowUrlInLocalInfile autoDeserialize autoReconnect "
    "autoReconnectForPools cacheCallableStmts cachePrepStmts cacheResultSetMetadata cacheServerConfiguration "
    "characterEncoding characterSetResults connectTimeout defaultFetchSize dontTrackOpenResources elideSetAutoCommits "
    "failOverReadOnly initialTimeout interactiveClient jdbcCompliantTruncation logger maintainTimeStats "
    "maxAllowedPacket maxReconnects netTimeoutForStreamingResults nullCatalogMeansCurrent nullDatabaseMeansCurrent "
    "nullNamePatternMatchesAll permitMysqlScheme prepStmtCacheSize prepStmtCacheSqlLimit profileSQL "
    "rewriteBatchedStatements socketTimeout tcpKeepAlive tcpNoDelay useAffectedRows useBulkStmts useCompression "
    "useCursorFetch useInformationSchema useJDBCCompliantTimezoneShift useLegacyDatetimeCode useLocalSessionState "
    "useOldAliasMetadataBehavior useServerPrepStmts useUnicode";

enum class Connector : uint8_t { kMysql, kMariadb };

// What the older properties come to, as an ssl-mode. Nothing leaves it to penstock's default.
std::optional<std::string> LegacyTlsMode(JdbcProperties& properties, Connector connector, const std::string& unsaid) {
  const std::optional<bool> use = properties.TakeFlag("useSSL");
  const std::optional<bool> require = properties.TakeFlag("requireSSL");
  const std::optional<bool> verify = properties.TakeFlag("verifyServerCertificate");
  const std::optional<bool> trust = properties.TakeFlag("trustServerCertificate");
  const bool any_name = properties.TakeFlag("disableSslHostnameVerification") == true;
  const bool checked = verify == true || trust == false;
  const bool unchecked = verify == false || trust == true;
  if ((use == false && require == true) || (checked && unchecked)) {
    throw JdbcProperties::Refusal(use == false && require == true ? "requireSSL" : "verifyServerCertificate",
                                  "another property says the opposite; use sslMode alone");
  }
  if (use == false) return "DISABLED";
  const bool wanted = use == true || require == true;
  if (unchecked) return wanted && require != false ? "REQUIRED" : "PREFERRED";
  if (any_name) return "VERIFY_CA";
  // Connector/J's verifyServerCertificate leaves the name unchecked, which is less than we do unasked.
  if (checked || (wanted && connector == Connector::kMariadb)) return "VERIFY_IDENTITY";
  return wanted ? std::optional(unsaid) : std::nullopt;
}

void AddTls(JdbcProperties& properties, Connector connector, Url& url) {
  static const std::map<std::string, std::string> kModes = {{"disabled", "DISABLED"},
                                                            {"disable", "DISABLED"},
                                                            {"preferred", "PREFERRED"},
                                                            {"required", "REQUIRED"},
                                                            {"trust", "REQUIRED"},
                                                            {"verify_ca", "VERIFY_CA"},
                                                            {"verify-ca", "VERIFY_CA"},
                                                            {"verify_identity", "VERIFY_IDENTITY"},
                                                            {"verify-full", "VERIFY_IDENTITY"}};
  const size_t others = url.parameters.size();
  properties.Pass("ssl-ca serverSslCert", "ssl-ca", url.parameters);
  properties.PassEach("ssl-capath", url.parameters);
  // The mode for a URL that asks for encryption, and says nothing of the certificate.
  const bool local =
      IsLoopback(url.hosts.starts_with('[') ? CutAt(url.hosts.substr(1), ']').first : CutAt(url.hosts, ':').first);
  const std::string unsaid = local && url.parameters.size() == others ? "REQUIRED" : "VERIFY_IDENTITY";
  properties.PassEach("ssl-cert ssl-key", url.parameters);

  std::optional<std::string> mode = LegacyTlsMode(properties, connector, unsaid);
  const auto stated = properties.TakeChoice(
      "sslMode ssl-mode", "DISABLED PREFERRED REQUIRED VERIFY_CA VERIFY_IDENTITY disable trust verify-ca verify-full");
  if (stated) mode = kModes.at(*stated);
  // The client library fetches the server's key whenever it has to send a password without TLS.
  if (properties.TakeFlag("allowPublicKeyRetrieval") == false) {
    if (mode == "DISABLED" || mode == "PREFERRED") {
      throw JdbcProperties::Refusal("allowPublicKeyRetrieval",
                                    "false needs TLS here; use sslMode=REQUIRED or stricter");
    }
    mode = mode.value_or(unsaid);
  }
  if (mode) url.parameters.emplace_back("ssl-mode", *mode);

  properties.Refuse(
      "trustCertificateKeyStoreUrl trustCertificateKeyStorePassword trustCertificateKeyStoreType trustStore "
      "trustStorePassword trustStoreType clientCertificateKeyStoreUrl clientCertificateKeyStorePassword "
      "clientCertificateKeyStoreType keyStore keyStorePassword keyStoreType keyPassword",
      "it reads no Java key stores; export PEM files, and name them with ssl-ca, ssl-cert and ssl-key");
  properties.Refuse("enabledTLSProtocols tlsVersions enabledSslProtocolSuites", "it speaks TLS 1.2 and 1.3",
                    "TLSv1.2 TLSv1.2,TLSv1.3 TLSv1.3,TLSv1.2 TLSv1,TLSv1.1,TLSv1.2");
}

void AddValueRules(JdbcProperties& properties, Url& url) {
  const auto zero = properties.TakeChoice("zeroDateTimeBehavior", "exception convertToNull CONVERT_TO_NULL round");
  if (zero == "round") {
    throw JdbcProperties::Refusal("zeroDateTimeBehavior", "it makes up no dates; convertToNull makes them NULL");
  }
  if (zero && zero != "exception") url.parameters.emplace_back("zero-dates", "null");
  properties.Refuse(
      "tinyInt1isBit transformedBitIsBoolean",
      "TINYINT(1) is a number, since it may hold 7; take that out, and add --cast 'type:tinyint(1)=boolean'", "false");
  properties.Refuse("yearIsDateType", "YEAR is read as a number; take that out", "false");
  properties.Refuse("serverTimezone connectionTimeZone timezone",
                    "take that out: a DATETIME is copied as it is and a TIMESTAMP as its instant, and SQL runs in UTC; "
                    "--timezone with --cast converts between them",
                    "UTC GMT Etc/UTC Etc/GMT Z +00:00");
  properties.Refuse("sessionVariables initSql connectionCollation",
                    "it sets up its sessions itself, to keep values exact");
}

Url FromConnector(const std::string& rest, Connector connector) {
  const auto [server, query] = CutAt(rest, '?');
  Url url = ParseJdbcServer("mysql", server, "jdbc:mysql://host:3306/db?key=value&key=value, with one host");
  JdbcProperties properties(
      SplitQuery(query, connector == Connector::kMysql ? UrlEncoding::kForm : UrlEncoding::kNone));
  properties.PassEach("user password", url.parameters);
  properties.Pass("socket localSocket", "socket", url.parameters);
  AddTls(properties, connector, url);
  AddValueRules(properties, url);
  properties.Refuse("createDatabaseIfNotExist", "create the database first, and take that out", "false");
  properties.Ignore(kMysqlTuning);
  properties.Finish();
  return url;
}

}  // namespace

Url FromJdbcMysql(const std::string& rest) { return FromConnector(rest, Connector::kMysql); }

Url FromJdbcMariadb(const std::string& rest) { return FromConnector(rest, Connector::kMariadb); }

}  // namespace penstock
