#include "db/postgres/connection.h"

#include <poll.h>

#include <algorithm>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/stopwatch.h"
#include "core/text.h"

namespace penstock {
namespace {

std::string OneLine(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string& line : SplitAt(message, '\n')) {
    if (!Trim(line).empty() && !std::ranges::contains(lines, Trim(line))) lines.emplace_back(Trim(line));
  }
  return Join(lines, "; ");
}

// libpq gives no code for a failure to connect, so its text chooses the hint, and nothing else.
std::string ConnectHint(PGconn* connection, const PostgresSettings& settings, std::string_view message) {
  if (PQconnectionNeedsPassword(connection) != 0) {
    return "give the password in PGPASSWORD or ~/.pgpass, or run this on a terminal to be asked for it";
  }
  if (message.contains("password authentication failed")) return "check the user name and the password";
  if (message.contains("does not match host name")) {
    return "connect by the name in the certificate, or check only its issuer: add "
           "?sslmode=verify-ca&sslrootcert=CA.pem "
           "to the URL";
  }
  if (message.contains("certificate")) {
    return "to trust this server's issuer, add ?sslrootcert=CA.pem to the URL, or set PGSSLROOTCERT; "
           "?sslmode=require encrypts without checking who answers";
  }
  if (settings.verifies_by_default && message.contains("does not support SSL")) {
    return "a remote server is only used over verified TLS; on a network that you trust, add ?sslmode=disable to the "
           "URL";
  }
  if (message.contains("database") && message.contains("does not exist")) {
    return "`penstock ls` lists the databases if the URL names none";
  }
  if (message.contains("definition of service")) return "check its name, and ~/.pg_service.conf or PGSERVICEFILE";
  return message.contains("FATAL") ? "" : "check the host and the port, and that the server is running";
}

}  // namespace

std::vector<std::string> PgResult::ColumnText(int column) const {
  std::vector<std::string> values;
  values.reserve(rows());
  for (int row = 0; row < rows(); ++row) values.push_back(Text(row, column));
  return values;
}

Error PostgresError(const std::function<std::string(char)>& field) {
  const std::string state = field(PG_DIAG_SQLSTATE);
  std::string message = "PostgreSQL says: " + field(PG_DIAG_MESSAGE_PRIMARY);
  if (const std::string detail = field(PG_DIAG_MESSAGE_DETAIL); !detail.empty()) message += ". " + OneLine(detail);
  std::string hint = field(PG_DIAG_MESSAGE_HINT);
  if (state == "57014")
    hint = "if that is the login's statement_timeout, lift it: set PGOPTIONS='-c statement_timeout=0'";
  if (state == "40001") hint = "on a standby, turn on hot_standby_feedback or raise max_standby_streaming_delay";
  if (state == "42501" && hint.empty())
    hint = "the login lacks a right that this needs; if it may read only some columns, name them with --columns";
  if (state == "0A000" && message.contains("row-level security")) hint = "--mode upsert loads such a table";
  if (state == "25P04") hint = "lift the login's limit: set PGOPTIONS='-c transaction_timeout=0'";
  if (state == "22P05") hint = "mend that value, or read the column's bytes with a --query that uses convert_to()";
  if (state == "55P03")
    return Error(ErrorKind::kBusy, message).WithHint("run it again when that lock has been released");
  const bool gone = (state.starts_with("08") && state != "08P01") || state.starts_with("57P");
  if (gone && hint.empty()) hint = "run it again once the server is back";
  const std::string context = field(PG_DIAG_CONTEXT);
  // "COPY t, line 5, column v: ..." is all that says which row and column a load failed at.
  const size_t line = context.contains("COPY ")
                          ? context.find(", line ", context.rfind("COPY ", context.find(", line ")))
                          : std::string::npos;
  if (line == std::string::npos || gone)
    return Error(gone ? ErrorKind::kConnection : ErrorKind::kSource, message).WithHint(hint);
  char* rest = nullptr;
  const int64_t number = std::strtoll(context.c_str() + line + 7, &rest, 10);
  Error error(ErrorKind::kData, message);
  error.set_row({.row = number - 1});
  if (const std::string_view column(rest); column.starts_with(", column "))
    error.AddContext(std::string(column.substr(2, column.find(':') - 2)));
  return std::move(error).WithHint(hint);
}

Error ConnectionLost(std::string_view reason) {
  return Error(ErrorKind::kConnection, Formatted("the connection to PostgreSQL was lost: {}", reason))
      .WithHint("check the server and the network, then run it again");
}

PgConnection::PgConnection(PostgresSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
    : cancel_(&cancel), connection_(Connect(settings)) {
  if (PQstatus(get()) != CONNECTION_OK && PQconnectionNeedsPassword(get()) != 0 && prompt) {
    const auto give_up = [&] { return cancel.cancelled(); };
    if (const std::optional<std::string> password = prompt(Formatted("Password for {}: ", PQuser(get())), give_up)) {
      settings.keywords["password"] = *password;
      connection_ = Connect(settings);
    }
  }
  if (PQstatus(get()) != CONNECTION_OK) {
    const std::string message = OneLine(PQerrorMessage(get()));
    throw Error(ErrorKind::kConnection, message).WithHint(ConnectHint(get(), settings, message));
  }
  PQsetNoticeProcessor(get(), [](void*, const char*) {}, nullptr);
}

PgConnection::Handle PgConnection::Connect(const PostgresSettings& settings) const {
  // Only libpq's blocking call applies connect_timeout to each of several hosts.
  const auto result = std::make_shared<Handle>(nullptr, PQfinish);
  RunAbandonably(
      [result, keywords = settings.keywords] {
        std::vector<const char*> keys;
        std::vector<const char*> values;
        for (const auto& [key, value] : keywords) {
          keys.push_back(key.c_str());
          values.push_back(value.c_str());
        }
        keys.push_back(nullptr);
        result->reset(PQconnectdbParams(keys.data(), values.data(), 0));
      },
      [this] { return cancel_->cancelled(); });
  cancel_->ThrowIfCancelled();
  return std::move(*result);
}

PgConnection::~PgConnection() {
  if (!busy_) return;
  // The server would notice the closed socket only when it next had rows to send.
  constexpr double kPatienceSeconds = 2;
  const Stopwatch waited;
  std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> request(PQcancelCreate(get()), PQcancelFinish);
  RunAbandonably([request = std::move(request)] { PQcancelBlocking(request.get()); },
                 [&] { return waited.seconds() > kPatienceSeconds; });
}

PostgresSettings PgConnection::PinnedSettings(PostgresSettings settings) const {
  settings.keywords["host"] = PQhost(get());
  settings.keywords["hostaddr"] = PQhostaddr(get());
  settings.keywords["port"] = PQport(get());
  return settings;
}

void PgConnection::IgnoreCancelling() {
  static const CancelToken kNever;
  cancel_ = &kNever;
}

Error PgConnection::LibpqError() const { return ConnectionLost(OneLine(PQerrorMessage(get()))); }

bool PgConnection::Poll(int16_t events, std::chrono::microseconds timeout) const {
  cancel_->ThrowIfCancelled();
  pollfd socket{.fd = PQsocket(get()), .events = events, .revents = 0};
  const timespec limit{.tv_sec = 0, .tv_nsec = timeout.count() * 1000};
  return ppoll(&socket, 1, &limit, nullptr) > 0;
}

PgResult PgConnection::Await(int sent, const std::function<void(const PgResult&)>& on_chunk) {
  if (sent == 0) throw LibpqError();
  busy_ = true;
  PgResult last(nullptr);
  const auto failed = [&] { return last.get() != nullptr && PQresultStatus(last.get()) == PGRES_FATAL_ERROR; };
  for (;;) {
    // When the connection breaks, libpq stops being busy and gives the error as a result.
    while (PQisBusy(get()) != 0 && (!Poll(POLLIN) || PQconsumeInput(get()) != 0)) {
    }
    PgResult result(PQgetResult(get()));
    if (result.get() == nullptr) break;
    if (PQresultStatus(result.get()) == PGRES_COPY_IN) {
      if (PQstatus(get()) != CONNECTION_OK) throw LibpqError();
      return result;
    }
    if (PQresultStatus(result.get()) == PGRES_TUPLES_CHUNK) {
      on_chunk(result);
    } else if (!failed()) {
      last = std::move(result);
    }
  }
  busy_ = false;
  if (last.get() != nullptr && !failed()) return last;
  if (PQresultErrorField(last.get(), PG_DIAG_SQLSTATE) == nullptr) throw LibpqError();
  throw PostgresError([&](char code) -> std::string {
    const char* value = PQresultErrorField(last.get(), code);
    return value == nullptr ? "" : value;
  });
}

void PgConnection::Execute(const std::string& statements) { Await(PQsendQuery(get(), statements.c_str())); }

void PgConnection::ExecuteSoon(const std::string& statements) {
  constexpr double kPatienceSeconds = 3;
  const int sent = PQsendQuery(get(), statements.c_str());
  for (const Stopwatch waited; sent != 0 && !Poll(POLLIN);) {
    if (waited.seconds() > kPatienceSeconds)
      throw Error(ErrorKind::kConnection, "the server has no connection to spare");
  }
  Await(sent);
}

PgResult PgConnection::Query(const std::string& statement, const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  return Await(PQsendQueryParams(get(), statement.c_str(), static_cast<int>(values.size()), nullptr, values.data(),
                                 nullptr, nullptr, 0));
}

PgResult PgConnection::Describe(const std::string& statement) {
  Await(PQsendPrepare(get(), "", statement.c_str(), 0, nullptr));
  return Await(PQsendDescribePrepared(get(), ""));
}

std::string QuotePgName(std::string_view name) { return Quote(name, '"'); }

std::string QuotePgLiteral(std::string_view text) {
  std::string literal = text.contains('\\') ? "E" : "";
  for (const char c : Quote(text, '\'')) literal.append(c == '\\' ? 2 : 1, c);
  return literal;
}

}  // namespace penstock
