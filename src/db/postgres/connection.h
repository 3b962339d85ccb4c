#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/cancel.h"
#include "db/postgres/postgres.h"
#include "db/postgres/settings.h"

namespace penstock {

class PgResult {
 public:
  explicit PgResult(PGresult* result) : result_(result, PQclear) {}

  PGresult* get() const { return result_.get(); }
  int rows() const { return PQntuples(get()); }
  std::string Text(int row, int column) const { return PQgetvalue(get(), row, column); }
  int64_t Integer(int row, int column) const { return std::strtoll(PQgetvalue(get(), row, column), nullptr, 10); }
  bool Boolean(int row, int column) const { return *PQgetvalue(get(), row, column) == 't'; }
  bool IsNull(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
  std::vector<std::string> ColumnText(int column) const;

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

// Builds the error for an ErrorResponse. `field` gives the one with that code, or an empty string.
Error PostgresError(const std::function<std::string(char code)>& field);

// A connection whose every wait ends when its token is cancelled. Destroying it in mid-statement cancels that statement
// on the server. For one thread at a time. Only unnamed statements are used, as a pooler requires.
class PgConnection {
 public:
  // A password that was asked for is added to `settings`. `cancel` must outlive the connection.
  PgConnection(PostgresSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel);
  PgConnection(const PgConnection&) = delete;
  PgConnection& operator=(const PgConnection&) = delete;
  ~PgConnection();

  PGconn* get() const { return connection_.get(); }
  const CancelToken& cancel() const { return *cancel_; }
  int server_version() const { return PQserverVersion(get()); }

  // Settings that lead to this very server, even if the first ones named several.
  PostgresSettings PinnedSettings(PostgresSettings settings) const;

  // Runs statements of our own, in one round trip.
  void Execute(const std::string& statements);
  // Runs exactly one statement, so it may hold the user's SQL.
  PgResult Query(const std::string& statement, const std::vector<std::string>& parameters = {});
  // The columns that the statement would give. This takes its locks, but does not run it.
  PgResult Describe(const std::string& statement);

  // Takes the result of a PQsend call. Hands each part of a result in chunked mode to `on_chunk`. Returns as soon
  // as a COPY FROM STDIN is ready for rows.
  PgResult Await(int sent, const std::function<void(const PgResult&)>& on_chunk = {});

  // Execute(), for the first statement of a transaction that can be done without. A pooler with no connection to spare
  // would make it wait until our other transactions ended; this throws a connection error instead.
  void ExecuteSoon(const std::string& statements);

  // For a statement that must be seen through, such as COMMIT.
  void IgnoreCancelling();

  // For those who speak on the socket themselves: whether a statement is under way.
  void set_busy(bool busy) { busy_ = busy; }
  // Waits for those poll(2) events, for at most `timeout`. Returns whether they came.
  bool Poll(int16_t events, std::chrono::microseconds timeout = CancelToken::kCheckInterval) const;

 private:
  using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
  Handle Connect(const PostgresSettings& settings) const;
  Error LibpqError() const;

  const CancelToken* cancel_;
  Handle connection_;
  bool busy_ = false;
};

Error ConnectionLost(std::string_view reason);

std::string QuotePgName(std::string_view name);
// Right whatever standard_conforming_strings says.
std::string QuotePgLiteral(std::string_view text);

}  // namespace penstock
