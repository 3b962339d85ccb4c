#include "db/mysql/handshake.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <cstdio>
#include <mutex>

#include "core/error.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "db/socket.h"

namespace penstock {
namespace {

constexpr unsigned kSecureTransportRequired = 3159;
constexpr std::string_view kWrongName = "the server's certificate is for another host";
constexpr std::string_view kUntrusted = "the server's certificate is not trusted";

// How the library's MARIADB_TLS starts. Its ma_tls.h cannot be included, since that needs a header that is not
// installed.
struct LibraryTls {
  void* data;
  MARIADB_PVIO* pvio;
  SSL* ssl;
};

// Runs after the TLS handshake, before any password is sent. The library's own check has no mode for the issuer alone,
// skips the name of some hosts, and can be turned off from the environment.
template <MysqlTls kMode>
int CheckCertificate(LibraryTls* tls, unsigned /*flags*/) {
  SSL* const ssl = tls->ssl;
  auto* const mysql = static_cast<MYSQL*>(SSL_get_app_data(ssl));
  X509* const certificate = SSL_get0_peer_certificate(ssl);
  const auto result = certificate != nullptr ? SSL_get_verify_result(ssl) : X509_V_ERR_UNSPECIFIED;
  std::string problem;
  if (kMode >= MysqlTls::kVerifyCa && result != X509_V_OK) {
    problem = Formatted("{}: {}", kUntrusted, X509_verify_cert_error_string(result));
  } else if (kMode == MysqlTls::kVerifyIdentity && X509_check_ip_asc(certificate, mysql->host, 0) != 1 &&
             X509_check_host(certificate, mysql->host, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) != 1) {
    problem = kWrongName;
  }
  // For a milder status, the library would go on to log in.
  mysql->net.tls_verify_status = problem.empty() ? MARIADB_TLS_VERIFY_OK : MARIADB_TLS_VERIFY_ERROR;
  mysql->net.last_errno = problem.empty() ? 0 : CR_SSL_CONNECTION_ERROR;
  std::snprintf(mysql->net.last_error, sizeof mysql->net.last_error, "%s", problem.c_str());
  return problem.empty() ? 0 : 1;
}

void SetTlsOptions(MYSQL* mysql, const MysqlSettings& settings) {
  const auto set_path = [&](mysql_option option, const std::string& path) {
    if (!path.empty()) mysql_optionsv(mysql, option, path.c_str());
  };
  // Unless it is told to verify, the library goes on in the clear when the server offers no TLS.
  const my_bool insist = settings.tls >= MysqlTls::kRequired;
  const my_bool offer = settings.tls >= MysqlTls::kPreferred;
  mysql_optionsv(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &insist);
  mysql_optionsv(mysql, MYSQL_OPT_SSL_ENFORCE, &offer);
  if (!offer) return;
  auto* check = CheckCertificate<MysqlTls::kRequired>;
  if (settings.tls == MysqlTls::kVerifyCa) check = CheckCertificate<MysqlTls::kVerifyCa>;
  if (settings.tls == MysqlTls::kVerifyIdentity) check = CheckCertificate<MysqlTls::kVerifyIdentity>;
  mysql_optionsv(mysql, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, check);
  mysql_optionsv(mysql, MARIADB_OPT_TLS_VERSION, "TLSv1.2,TLSv1.3");
  set_path(MYSQL_OPT_SSL_CA, settings.ca_file);
  set_path(MYSQL_OPT_SSL_CAPATH, settings.ca_directory);
  set_path(MYSQL_OPT_SSL_CERT, settings.certificate_file);
  set_path(MYSQL_OPT_SSL_KEY, settings.key_file);
}

void SetOptions(MYSQL* mysql, const MysqlSettings& settings) {
  const auto set_number = [&](mysql_option option, unsigned value) { mysql_optionsv(mysql, option, &value); };
  set_number(MYSQL_OPT_PROTOCOL, settings.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  set_number(MYSQL_OPT_CONNECT_TIMEOUT, 20);
  set_number(MYSQL_OPT_LOCAL_INFILE, settings.loads ? 1 : 0);
  mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "penstock");
  std::string methods = "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec";
  // These send the password as it is, or a Kerberos ticket for whichever service the server names, so only a server
  // that we know may ask for them.
  if (settings.verifies() || settings.local()) methods += ",mysql_clear_password,dialog,auth_gssapi_client";
  mysql_optionsv(mysql, MARIADB_OPT_RESTRICTED_AUTH, methods.c_str());
  SetTlsOptions(mysql, settings);
}

// The handle holds the error, if there was one.
MysqlHandle Attempt(const MysqlSettings& settings, const std::function<bool()>& give_up) {
  static std::once_flag initialised;
  std::call_once(initialised, [] { mysql_library_init(0, nullptr, nullptr); });
  const auto handle = std::make_shared<MysqlHandle>(mysql_init(nullptr), mysql_close);
  if (!*handle) throw std::bad_alloc();
  SetOptions(handle->get(), settings);
  const auto connect = [handle, settings] {
    const bool tcp = settings.socket.empty();
    mysql_real_connect(handle->get(), tcp ? settings.host.c_str() : "localhost", settings.user.c_str(),
                       settings.password.value_or("").c_str(), settings.database.c_str(), settings.port,
                       tcp ? nullptr : settings.socket.c_str(), CLIENT_FOUND_ROWS);
  };
  if (!RunAbandonably(connect, give_up)) throw Error(ErrorKind::kCancelled, "cancelled");
  return std::move(*handle);
}

bool Failed(const MysqlHandle& handle) { return handle->net.pvio == nullptr; }

std::string Hint(unsigned code, std::string_view message, const MysqlSettings& settings) {
  switch (code) {
    case ER_ACCESS_DENIED_ERROR:
      if (!settings.password) return "give the password in MYSQL_PWD, or run this on a terminal to be asked for it";
      return std::string("check the user name and the password") +
             (settings.tls == MysqlTls::kOnDemand ? "; a login that must use TLS needs ?ssl-mode=REQUIRED" : "");
    case ER_BAD_DB_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
      return "`penstock ls` lists the databases if the URL names none";
    case kSecureTransportRequired:
      return "take ssl-mode=DISABLED out of the URL";
    case CR_PLUGIN_NOT_ALLOWED:
      return "Kerberos, or a method that sends the password as it is, needs ?ssl-mode=VERIFY_IDENTITY or VERIFY_CA";
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST:
    case CR_SERVER_LOST:
      return "check the host and the port, and that the server is running";
    case CR_SSL_CONNECTION_ERROR:
      if (message.starts_with(kWrongName)) {
        return "connect by the name in the certificate, or check only its issuer: add "
               "?ssl-mode=VERIFY_CA&ssl-ca=CA.pem to the URL";
      }
      if (message.starts_with(kUntrusted)) {
        return "to trust this server's issuer, add ?ssl-ca=CA.pem to the URL; ?ssl-mode=REQUIRED encrypts without "
               "checking who answers";
      }
      return message.contains("does not support") ? "on a network that you trust, add ?ssl-mode=DISABLED to the URL"
                                                  : "check the files that ssl-ca, ssl-cert and ssl-key name";
    default:
      return "";
  }
}

}  // namespace

MysqlHandle LogInToMysql(MysqlSettings& settings, const PasswordPrompt& prompt, const std::function<bool()>& give_up) {
  MysqlHandle handle = Attempt(settings, give_up);
  while (Failed(handle)) {
    const unsigned code = mysql_errno(handle.get());
    const bool may_ask = code == ER_ACCESS_DENIED_ERROR && !settings.password && prompt;
    if (may_ask) settings.password = prompt(Formatted("Password for {}: ", settings.user), give_up);
    if (code == kSecureTransportRequired && settings.tls == MysqlTls::kOnDemand) {
      settings.tls = MysqlTls::kRequired;
    } else if (!may_ask || !settings.password) {
      const std::string message = mysql_error(handle.get());
      const std::string address =
          settings.socket.empty() ? Formatted("{}:{}", settings.host, settings.port) : settings.socket;
      throw Error(ErrorKind::kConnection, Formatted("could not connect to MySQL at {}: {}", address, message))
          .WithHint(Hint(code, message, settings));
    }
    handle = Attempt(settings, give_up);
  }
  if (settings.socket.empty()) ProbeWhenIdle(mysql_get_socket(handle.get()));
  return handle;
}

}  // namespace penstock
