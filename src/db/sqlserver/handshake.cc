#include "db/sqlserver/handshake.h"

#include <sybdb.h>

#include <algorithm>
#include <array>
#include <thread>

#include "core/cancel.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/stopwatch.h"

namespace penstock {
namespace {

constexpr int kCannotOpenDatabase = 4060;
constexpr int kLoginFailed = 18456;
constexpr int kFirewall = 40615;
constexpr double kLongestWaitSeconds = 32;

std::unique_ptr<TdsSession> Attempt(const SqlServerSettings& settings, const std::function<bool()>& give_up) {
  const auto session = std::make_shared<std::unique_ptr<TdsSession>>();
  if (!RunAbandonably([session, settings] { *session = OpenTdsSession(settings); }, give_up)) {
    throw Error(ErrorKind::kCancelled, "cancelled");
  }
  return std::move(*session);
}

// The server's first error, or else FreeTDS's.
TdsError Cause(const TdsSession& session) {
  const auto sent = std::ranges::find(session.errors, true, &TdsError::from_server);
  if (sent != session.errors.end()) return *sent;
  return session.errors.empty() ? TdsError{.text = "FreeTDS gives no reason"} : session.errors.front();
}

Error Failure(const SqlServerSettings& settings, std::string_view why, std::string hint) {
  return Error(ErrorKind::kConnection, Formatted("could not connect to SQL Server at {}: {}", settings.address(), why))
      .WithHint(std::move(hint));
}

std::string ServerHint(int number, const SqlServerSettings& settings) {
  if (number == kCannotOpenDatabase) return "`penstock ls` lists the databases if the URL names none";
  if (number == kFirewall) return "add this machine's address to the server's firewall rules";
  if (IsTransientTdsError(number)) return "run this again, or let it keep trying for longer with ?loginTimeout=SECONDS";
  if (number != kLoginFailed || settings.user.empty()) return "";
  return settings.password ? "check the user name and the password; a Microsoft Entra login needs odbc:"
                           : "give the password in SQLCMDPASSWORD, or run this on a terminal to be asked for it";
}

Error Explain(const TdsSession& session, const SqlServerSettings& settings) {
  const TdsError cause = Cause(session);
  if (cause.from_server) return Failure(settings, cause.text, ServerHint(cause.number, settings));
  if (cause.number == 0) return Failure(settings, cause.text, "");
  if (!session.tls.distrust.empty()) {
    return Failure(settings, Formatted("its certificate is not trusted ({})", session.tls.distrust),
                   "to trust that certificate or its issuer, add ?sslrootcert=FILE.pem to the URL; "
                   "?trustServerCertificate=true encrypts without checking who answers");
  }
  if (session.tls.wrong_name) {
    return Failure(settings, "its certificate is not for " + settings.certificate_name,
                   "connect by the name in the certificate, or add ?hostNameInCertificate=NAME to the URL; "
                   "?trustServerCertificate=true encrypts without checking who answers");
  }
  if (cause.number == SYBETIME) return Failure(settings, "it did not answer in time", "check the host and the port");
  if (cause.number == SYBECONN || cause.number == SYBEUHST || cause.number == SYBEINTF) {
    if (settings.port == 0) {
      return Failure(settings, "the instance was not found",
                     "its port is asked of the SQL Server Browser, on UDP port 1434; or write host:port");
    }
    return Failure(settings, cause.number == SYBECONN ? cause.text : "the host is unknown",
                   "check the host and the port, and that the server takes TCP connections");
  }
  if (settings.encryption == TdsEncryption::kRequired && !session.tls.started && cause.number == SYBEFCON) {
    return Failure(
        settings, "it offers no TLS, or takes only TDS 8",
        "for TDS 8, add ?encrypt=strict to the URL; on a network that you trust, ?encrypt=false does without TLS");
  }
  std::string hint =
      "check that this is SQL Server's port, and that the server has TLS 1.2 or later; one that forces strict "
      "encryption needs ?encrypt=strict";
  if (settings.encryption == TdsEncryption::kStrict) hint = "encrypt=strict needs SQL Server 2022 or Azure SQL";
  if (settings.user.empty()) hint = "with no user in the URL the login is by Kerberos: run kinit, or check serverSpn";
  return Failure(settings, "the login broke off", hint);
}

void Wait(double seconds, const std::function<bool()>& give_up) {
  for (const Stopwatch waited; waited.seconds() < seconds;) {
    if (give_up()) throw Error(ErrorKind::kCancelled, "cancelled");
    std::this_thread::sleep_for(CancelToken::kCheckInterval);
  }
}

void RequireSound(const TdsSession& session, const SqlServerSettings& settings) {
  if (settings.encryption != TdsEncryption::kLoginOnly && !session.tls.active) {
    throw Failure(settings, "it would encrypt only the login, so something may be tampering with the connection",
                  "?encrypt=strict rules that out; on a network that you trust, ?encrypt=false allows it");
  }
  if (!settings.roots.empty() && !session.tls.verified) throw Failure(settings, "its certificate went unchecked", "");
  // Older versions send the newer date and time types as text.
  if (dbtds(session.handle) < DBTDS_7_3)
    throw Failure(settings, "it is too old", "penstock needs SQL Server 2012 or later");
}

}  // namespace

bool IsTransientTdsError(int number) {
  static constexpr auto kTransient =
      std::to_array({233, 615, 926, 997, kCannotOpenDatabase, 4221, 10060, 10928, 10929, 40143, 40197, 40501, 40540,
                     40613, 42108, 42109, 49918, 49919, 49920});
  return std::ranges::contains(kTransient, number);
}

std::unique_ptr<TdsSession> LogInToSqlServer(SqlServerSettings& settings, const PasswordPrompt& prompt,
                                             const std::function<bool()>& give_up) {
  const bool first = !settings.has_logged_in;
  // Asked for beforehand, since a wrong guess counts towards locking the login out.
  if (first && !settings.user.empty() && !settings.password && prompt) {
    settings.password = prompt(Formatted("Password for {}: ", settings.user), give_up);
  }
  SqlServerSettings tried = settings;
  const Stopwatch spent;
  for (double wait = 1;;) {
    std::unique_ptr<TdsSession> session = Attempt(tried, give_up);
    if (session->handle != nullptr) {
      RequireSound(*session, tried);
      session->errors.clear();
      tried.has_logged_in = true;
      if (first) settings = tried;
      return session;
    }
    const TdsError cause = Cause(*session);
    // FreeTDS's own check of the name is turned off only once ours is known to run.
    if (!cause.from_server && cause.number == SYBEFCON && session->tls.verified && !tried.wildcard_certificate) {
      tried.wildcard_certificate = true;
      continue;
    }
    const bool dropped = session->tls.started && session->tls.distrust.empty() && !session->tls.wrong_name &&
                         (cause.number == SYBESEOF || cause.number == SYBEREAD);
    // A mistyped database looks transient too, and a job can do without further connections.
    const bool only_once = !first || !cause.from_server || cause.number == kCannotOpenDatabase;
    const bool in_time =
        wait <= kLongestWaitSeconds && (settings.login_seconds == 0 || spent.seconds() + wait < settings.login_seconds);
    if (!(cause.from_server ? IsTransientTdsError(cause.number) : dropped) || !in_time || (only_once && wait > 1)) {
      throw Explain(*session, tried);
    }
    Wait(wait, give_up);
    wait *= 2;
  }
}

}  // namespace penstock
