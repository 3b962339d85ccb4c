#include <algorithm>

#include "address/jdbc.h"
#include "address/jdbc_properties.h"
#include "core/formatted.h"
#include "core/text.h"

// Oracle and Db2, as connection strings for their makers' ODBC drivers.
namespace penstock {
namespace {

constexpr std::string_view kOracleForm =
    "jdbc:oracle:thin:@//host:1521/service, @host:1521:SID, @TNSNAME or @(DESCRIPTION=...), with user/password before "
    "the @";

// user/password@target, where the password may be in double quotes. Returns the target.
std::string TakeOracleLogin(const std::string& text, Properties& to) {
  const size_t at = text.starts_with('@') ? 0 : text.rfind('@');
  if (at == std::string::npos) ThrowMalformedJdbc(kOracleForm);
  const auto [user, password] = CutAt(text.substr(0, at), '/');
  if (user.contains(':')) ThrowMalformedJdbc(kOracleForm);
  if (!user.empty()) to.emplace_back("UID", user);
  if (!password.empty()) to.emplace_back("PWD", Unquote(password, '"'));
  return text.substr(at + 1);
}

// Oracle's client knows every form but host:port:SID.
std::string OracleTarget(const std::string& target) {
  if (target.empty() || target.contains(';')) ThrowMalformedJdbc(kOracleForm);
  const std::vector<std::string> parts = SplitAt(target, ':');
  if (parts.size() != 3 || target.find_first_of("/()[") != std::string::npos) return target;
  if (!std::ranges::all_of(parts[1], IsDigit)) ThrowMalformedJdbc(kOracleForm);
  return Formatted("(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST={})(PORT={}))(CONNECT_DATA=(SID={})))", parts[0],
                   parts[1], parts[2]);
}

}  // namespace

OdbcAddress FromJdbcOracle(const std::string& rest, const std::string& driver) {
  const auto [kind, address] = CutAt(rest, ':');
  if (!FindName(kind, {"thin", "oci", "oci8"})) ThrowMalformedJdbc(kOracleForm);
  Properties login;
  const auto [target, query] = CutAt(TakeOracleLogin(address, login), '?');
  Properties to = {{"Driver", driver}, {"DBQ", OracleTarget(target)}};
  JdbcProperties properties(SplitQuery(query, UrlEncoding::kNone));
  to.append_range(login);
  if (login.empty()) {
    properties.Pass("user", "UID", to);
    properties.Pass("password", "PWD", to);
  }
  properties.Refuse("TNS_ADMIN", "set the environment variable of that name instead");
  properties.Ignore(
      "defaultRowPrefetch oracle.jdbc.defaultRowPrefetch oracle.jdbc.ReadTimeout oracle.net.CONNECT_TIMEOUT");
  properties.Finish();
  return {JoinProperties(to)};
}

OdbcAddress FromJdbcDb2(const std::string& rest, const std::string& driver) {
  constexpr std::string_view kForm = "jdbc:db2://host:50000/db:key=value;key=value;";
  // The properties follow the first colon after the database's name.
  const size_t name = rest.starts_with("//") ? rest.find('/', 2) : 0;
  if (name == std::string::npos) ThrowMalformedJdbc(kForm);
  const auto [database, settings] = CutAt(rest.substr(name), ':');
  Properties to = {{"Driver", driver}};
  if (name == 0) {
    if (database.empty() || database.find_first_of("=;/@") != std::string::npos) ThrowMalformedJdbc(kForm);
    to.emplace_back("DBAlias", database);
  } else {
    const Url url = ParseJdbcServer("db2", rest.substr(0, name) + database, kForm);
    if (!url.user.empty() || url.path.empty()) ThrowMalformedJdbc(kForm);
    const bool has_port = url.hosts.contains(':') && !url.hosts.ends_with(']');
    const size_t colon = has_port ? url.hosts.rfind(':') : url.hosts.size();
    to.append_range(Properties{{"Database", url.path},
                               {"Hostname", url.hosts.substr(0, colon)},
                               {"Port", has_port ? url.hosts.substr(colon + 1) : "446"},
                               {"Protocol", "TCPIP"}});
  }
  JdbcProperties properties(SplitProperties(settings));
  properties.Pass("currentSchema", "CurrentSchema", to);
  if (properties.TakeFlag("sslConnection") == true) to.emplace_back("Security", "SSL");
  properties.Pass("sslCertLocation", "SSLServerCertificate", to);
  properties.Pass("sslClientHostnameValidation", "SSLClientHostnameValidation", to);
  properties.Pass("user", "UID", to);
  properties.Pass("password", "PWD", to);
  properties.Refuse("sslTrustStoreLocation sslTrustStorePassword",
                    "export the server's certificate, and name it with sslCertLocation instead");
  properties.Refuse("securityMechanism encryptionAlgorithm", "write an odbc:STRING, with the driver's own keyword");
  properties.Ignore(
      "blockingReadConnectionTimeout clientProgramName deferPrepares driverType fetchSize fullyMaterializeInputStreams "
      "fullyMaterializeLobData loginTimeout progressiveStreaming progresssiveLocators queryDataSize "
      "resultSetHoldability "
      "retrieveMessagesFromServerOnGetMessage traceFile traceLevel");
  properties.Finish();
  return {JoinProperties(to)};
}

}  // namespace penstock
