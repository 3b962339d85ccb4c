#include "address/jdbc.h"
#include "address/jdbc_properties.h"
#include "core/text.h"

// Microsoft's driver and jTDS.
namespace penstock {
namespace {

constexpr std::string_view kMicrosoftTuning =
    "cancelQueryTimeout connectRetryCount connectRetryInterval delayLoadingLobs disableStatementPooling "
    "enablePrepareOnFirstPreparedStatementCall failoverPartner iPAddressPreference jaasConfigurationName "
    "lastUpdateCount "
    "lockTimeout maxResultBuffer multiSubnetFailover packetSize prepareMethod queryTimeout responseBuffering "
    "selectMethod "
    "sendStringParametersAsUnicode sendTimeAsDatetime serverPreparedStatementDiscardThreshold socketTimeout "
    "statementPoolingCacheSize transparentNetworkIPResolution useBulkCopyForBatchInsert useFmtOnly workstationID "
    "xopenStates";

constexpr std::string_view kJtdsTuning =
    "batchSize bufferDir bufferMaxMemory bufferMinPackets cacheMetaData lastUpdateCount lobBuffer maxStatements "
    "packetSize prepareSQL progName sendStringParametersAsUnicode socketKeepAlive socketTimeout tcpNoDelay TDS "
    "useCursors useJCIFS useLOBs useNTLMv2 wsid";

void SetLoginAndDatabase(JdbcProperties& properties, Url& url) {
  url.user = properties.Take("user userName").value_or(url.user);
  if (const auto password = properties.Take("password")) url.password = password;
  url.path = properties.Take("databaseName database").value_or(url.path);
}

// FreeTDS logs in with NTLM when the user's name has a domain.
void AddDomain(const std::optional<std::string>& domain, Url& url) {
  if (!domain || url.user.contains('\\')) return;
  if (url.user.empty())
    throw JdbcProperties::Refusal("domain", "it needs a user in the URL too, or give DOMAIN\\user as the user");
  url.user = *domain + '\\' + url.user;
}

// The properties serverName and portNumber take the place of those parts of the address.
void SetServer(JdbcProperties& properties, Url& url) {
  const size_t colon = url.hosts.find(':', url.hosts.starts_with('[') ? url.hosts.find(']') : 0);
  const std::string host = properties.Take("serverName server").value_or(url.hosts.substr(0, colon));
  const std::string port =
      properties.Take("portNumber port").value_or(colon == std::string::npos ? "" : url.hosts.substr(colon + 1));
  const bool bare_ipv6 = host.contains(':') && !host.starts_with('[');
  url.hosts = (bare_ipv6 ? '[' + host + ']' : host) + (port.empty() ? "" : ':' + port);
}

}  // namespace

Url FromJdbcSqlServer(const std::string& rest) {
  const auto [server, settings] = CutAt(rest, ';');
  Url url = ParseJdbcServer("sqlserver", server, "jdbc:sqlserver://host:1433;databaseName=db;key=value");
  JdbcProperties properties(SplitProperties(settings));
  SetServer(properties, url);
  SetLoginAndDatabase(properties, url);
  properties.PassEach(
      "encrypt trustServerCertificate hostNameInCertificate sslrootcert instanceName serverSpn applicationIntent "
      "applicationName loginTimeout lockTables",
      url.parameters);
  const bool integrated = properties.TakeFlag("integratedSecurity") == true;
  const auto scheme = properties.TakeChoice("authenticationScheme", "JavaKerberos NativeAuthentication NTLM");
  const std::optional<std::string> domain = properties.Take("domain domainName");
  if (integrated && scheme == "ntlm") {
    if (!domain && !url.user.contains('\\'))
      throw JdbcProperties::Refusal("authenticationScheme", "NTLM needs domain=NAME");
    AddDomain(domain, url);
  } else if (integrated) {
    url.parameters.emplace_back("integratedSecurity", "true");
  }
  properties.Refuse("authentication accessToken AADSecurePrincipalId AADSecurePrincipalSecret msiClientId",
                    "Microsoft Entra logins go through odbc: with Microsoft's driver", "SqlPassword NotSpecified");
  properties.Refuse("trustStore trustStorePassword trustStoreType trustManagerClass serverCertificate",
                    "export the issuer's certificate as PEM, and name it with sslrootcert=CA.pem instead");
  properties.Refuse("columnEncryptionSetting", "Always Encrypted goes through odbc: with Microsoft's driver",
                    "Disabled");
  properties.Refuse("sslProtocol", "the version is negotiated", "TLS TLSv1.2");
  properties.Ignore(kMicrosoftTuning);
  properties.Finish();
  return url;
}

Url FromJdbcJtds(const std::string& rest) {
  constexpr std::string_view kForm = "jdbc:jtds:sqlserver://host:1433/db;key=value";
  const auto [kind, address] = CutAt(rest, ':');
  if (Lower(kind) != "sqlserver") ThrowMalformedJdbc(kForm);
  const auto [server, settings] = CutAt(address, ';');
  Url url = ParseJdbcServer("sqlserver", server, kForm);
  JdbcProperties properties(SplitProperties(settings));
  SetLoginAndDatabase(properties, url);
  AddDomain(properties.Take("domain"), url);
  properties.Pass("instance", "instanceName", url.parameters);
  properties.Pass("appName", "applicationName", url.parameters);
  properties.PassEach("loginTimeout sslrootcert", url.parameters);
  if (properties.TakeFlag("useKerberos") == true) url.parameters.emplace_back("integratedSecurity", "true");
  if (const auto ssl = properties.TakeChoice("ssl", "off request require authenticate")) {
    url.parameters.emplace_back("encrypt", ssl == "off" ? "false" : "true");
    if (ssl != "off") url.parameters.emplace_back("trustServerCertificate", ssl == "authenticate" ? "false" : "true");
  }
  properties.Refuse("charset", "text is decoded by its column's collation; take that out");
  properties.Ignore(kJtdsTuning);
  properties.Finish();
  return url;
}

}  // namespace penstock
