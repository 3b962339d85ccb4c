#include "db/mysql/connection.h"

#include <errmsg.h>
#include <mysqld_error.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "core/bytes.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "db/socket.h"

namespace penstock {
namespace {

constexpr unsigned kBinaryCharset = 63;
constexpr unsigned kMysqlTimeLimit = 3024;
constexpr unsigned kMariadbTimeLimit = 1969;
// A 0 in a counter's column stays 0. An invalid date comes only from another MySQL table.
constexpr const char* kLoadingMode =
    "STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION";
constexpr const char* kWhichServer = "CONCAT_WS(' ', @@hostname, @@port, @@server_id)";

MysqlResult TakeResult(MYSQL* mysql) {
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> stored(mysql_store_result(mysql), mysql_free_result);
  MysqlResult result;
  if (!stored) return result;
  while (const MYSQL_FIELD* field = mysql_fetch_field(stored.get())) result.names.emplace_back(field->name);
  while (char* const* values = mysql_fetch_row(stored.get())) {
    const auto* lengths = mysql_fetch_lengths(stored.get());
    std::vector<std::string>& row = result.rows.emplace_back(result.names.size());
    for (size_t i = 0; i < row.size(); ++i) {
      if (values[i] != nullptr) row[i].assign(values[i], lengths[i]);
    }
  }
  return result;
}

// The server's modes say how the user's SQL is meant, and stay. These change values, or refuse to compare stored ones.
std::string ReadingMode(std::string_view server_mode) {
  static const std::set<std::string> kDropped = {
      "", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "TRADITIONAL", "PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL"};
  std::vector<std::string> modes = SplitAt(server_mode, ',');
  std::erase_if(modes, [](const std::string& mode) { return kDropped.contains(mode); });
  modes.emplace_back("ALLOW_INVALID_DATES");
  return Join(modes, ",");
}

Error ServerError(unsigned code, std::string_view text) {
  const std::string message = Formatted("MySQL says: {}", text);
  switch (code) {
    case CR_SERVER_LOST:
    case CR_SERVER_GONE_ERROR:
    case CR_SSL_CONNECTION_ERROR:
    case ER_SERVER_SHUTDOWN:
    case ER_CONNECTION_KILLED:
      return Error(ErrorKind::kConnection, Formatted("the connection to MySQL was lost: {}", text))
          .WithHint("check the server and the network, then run it again");
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
      return Error(ErrorKind::kBusy, message).WithHint("run it again when that lock has been released");
    case kMysqlTimeLimit:
    case kMariadbTimeLimit:
      return Error(ErrorKind::kSource, message)
          .WithHint(Formatted("have {} raised", code == kMysqlTimeLimit ? "max_execution_time" : "max_statement_time"));
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
      return Error(ErrorKind::kSource, message)
          .WithHint(text.starts_with("SELECT")
                        ? "the login needs SELECT on what it reads; --columns reads only some columns"
                        : "");
    default:
      return {ErrorKind::kSource, message};
  }
}

}  // namespace

std::vector<std::string> MysqlResult::Column(size_t index) const {
  std::vector<std::string> values;
  values.reserve(rows.size());
  for (const std::vector<std::string>& row : rows) values.push_back(row.at(index));
  return values;
}

MysqlConnection::MysqlConnection(MysqlSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel)
    : cancel_(&cancel),
      handle_(LogInToMysql(settings, prompt, [&] { return cancel.cancelled(); })),
      settings_(settings),
      id_(mysql_thread_id(handle_.get())),
      watcher_(ShutDownOnCancel(mysql_get_socket(handle_.get()), cancel)) {
  ServeFilesFromMemory();
  SetUpSession();
}

void MysqlConnection::ServeFilesFromMemory() {
  const auto open = [](void** state, const char* /*name*/, void* connection) {
    auto* const self = static_cast<MysqlConnection*>(*state = connection);
    self->unsent_ = self->offered_.value_or("");
    return std::exchange(self->offered_, std::nullopt) ? 0 : 1;
  };
  const auto read = [](void* state, char* into, unsigned room) {
    std::string_view& unsent = static_cast<MysqlConnection*>(state)->unsent_;
    const size_t size = unsent.copy(into, room);
    unsent.remove_prefix(size);
    return static_cast<int>(size);
  };
  const auto explain = [](void* /*state*/, char* into, unsigned room) {
    std::snprintf(into, room, "it wants a local file, which penstock does not give");
    return int{CR_UNKNOWN_ERROR};
  };
  mysql_set_local_infile_handler(handle_.get(), open, read, [](void*) {}, explain, this);
}

void MysqlConnection::SetUpSession() {
  const std::vector<std::string> facts = Query(Formatted("SELECT @@sql_mode, {} LIMIT 1", kWhichServer)).rows.at(0);
  server_ = facts.at(1);
  // A server's own sql_select_limit would cut results short without a word. The time-outs allow for a slow destination.
  Query(Formatted(
      "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = {}, sql_select_limit = 18446744073709551615, "
      "sql_big_selects = 1, sql_auto_is_null = 0, autocommit = 1, net_write_timeout = 86400, wait_timeout = 86400",
      Quote(settings_.loads ? kLoadingMode : ReadingMode(facts[0]), '\'')));
  if (!settings_.loads) {
    Query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    return;
  }
  Query(
      "SET sql_safe_updates = 0, sql_notes = 1, foreign_key_checks = 1, default_storage_engine = InnoDB, "
      "net_read_timeout = 86400");
  // Or a new TIMESTAMP column would set itself at each update. Older servers fix this when they start.
  Try("SET explicit_defaults_for_timestamp = 1");
  // A load must see the rows as they are, not as they were when it began to wait for its turn. A server that logs
  // statements takes no change under READ COMMITTED; under SERIALIZABLE each read locks, and so is current too.
  const std::vector<std::string> log =
      Query("SHOW VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format')").Column(1);
  const bool logs_statements = std::ranges::contains(log, "ON") && std::ranges::contains(log, "STATEMENT");
  Query(Formatted("SET SESSION TRANSACTION ISOLATION LEVEL {}", logs_statements ? "SERIALIZABLE" : "READ COMMITTED"));
}

MysqlConnection::~MysqlConnection() {
  if (busy_) KillOnServer();
}

// The server would notice the closed socket only when it next had rows to send.
void MysqlConnection::KillOnServer() const {
  constexpr double kPatienceSeconds = 2;
  const Stopwatch waited;
  const auto give_up = [&] { return waited.seconds() > kPatienceSeconds; };
  try {
    MysqlSettings settings = settings_;
    auto kill = [killer = LogInToMysql(settings, nullptr, give_up), server = server_, id = id_] {
      // On another server behind the same address, the number would be a stranger's.
      if (mysql_query(killer.get(), Formatted("SELECT {} LIMIT 1", kWhichServer).c_str()) != 0) return;
      if (TakeResult(killer.get()).Column(0) != std::vector{server}) return;
      mysql_query(killer.get(), Formatted("KILL {}", id).c_str());
    };
    RunAbandonably(std::move(kill), give_up);
  } catch (const Error&) {  // Closing the socket is all that is left.
  }
}

void MysqlConnection::Fail(unsigned code, const char* message) {
  offered_.reset();
  cancel_->ThrowIfCancelled();
  busy_ = false;
  throw ServerError(code, message);
}

MysqlResult MysqlConnection::Query(const std::string& statement) {
  cancel_->ThrowIfCancelled();
  busy_ = true;
  if (mysql_real_query(handle_.get(), statement.data(), statement.size()) != 0) Fail();
  MysqlResult result = TakeResult(handle_.get());
  if (mysql_errno(handle_.get()) != 0) Fail();
  busy_ = false;
  return result;
}

bool MysqlConnection::Try(const std::string& statement) {
  try {
    Query(statement);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    return false;
  }
}

MysqlChange MysqlConnection::Change(const std::string& statement, std::optional<std::string_view> local_file) {
  offered_ = local_file;
  Query(statement);
  offered_.reset();
  return {static_cast<int64_t>(mysql_affected_rows(handle_.get())), mysql_warning_count(handle_.get())};
}

void MysqlConnection::IgnoreCancel() {
  static constexpr CancelToken kNever;
  watcher_ = {};
  cancel_->ThrowIfCancelled();
  cancel_ = &kNever;
}

void MysqlConnection::Prepare(const std::string& statement) {
  cancel_->ThrowIfCancelled();
  statement_.reset(mysql_stmt_init(handle_.get()));
  if (!statement_) throw std::bad_alloc();
  busy_ = true;
  if (mysql_stmt_prepare(statement_.get(), statement.data(), statement.size()) != 0) {
    Fail(mysql_stmt_errno(statement_.get()), mysql_stmt_error(statement_.get()));
  }
  busy_ = false;
  if (mysql_stmt_param_count(statement_.get()) > 0) {
    throw Error(ErrorKind::kUsage, "the SQL has a parameter, which nothing gives a value")
        .WithHint("write the value itself");
  }
}

std::vector<MysqlField> MysqlConnection::PreparedFields() const {
  std::vector<MysqlField> fields;
  for (const MYSQL_FIELD& field :
       std::span(mariadb_stmt_fetch_fields(statement_.get()), mysql_stmt_field_count(statement_.get()))) {
    MARIADB_CONST_STRING type_name{};
    mariadb_field_attr(&type_name, &field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME);
    fields.push_back({field.name, field.type, field.flags, field.length, field.decimals,
                      field.charsetnr == kBinaryCharset,
                      type_name.length > 0 ? std::string(type_name.str, type_name.length) : ""});
    const bool date =
        field.type == MYSQL_TYPE_DATE || field.type == MYSQL_TYPE_DATETIME || field.type == MYSQL_TYPE_TIMESTAMP;
    fields.back().zero_is_null = date && settings_.zero_dates_are_null && !settings_.loads;
    fields.back().keeps_odd_dates = settings_.keeps_odd_dates;
  }
  return fields;
}

std::vector<MysqlField> MysqlConnection::Describe(const std::string& statement) {
  Prepare(statement);
  return PreparedFields();
}

std::vector<MysqlField> MysqlConnection::Start(const std::string& statement) {
  Prepare(statement);
  busy_ = true;
  if (mysql_stmt_execute(statement_.get()) != 0)
    Fail(mysql_stmt_errno(statement_.get()), mysql_stmt_error(statement_.get()));
  return PreparedFields();
}

// Rows are taken as packets, since mysql_stmt_fetch() would copy each value into a buffer of a fixed size.
std::optional<std::string_view> MysqlConnection::NextRow() {
  const auto size = mysql_net_read_packet(handle_.get());
  if (size == packet_error) Fail();
  const std::string_view packet(reinterpret_cast<const char*>(handle_->net.read_pos), size);
  if (packet.front() == '\0') return packet;
  EndRows(packet);
  return std::nullopt;
}

void MysqlConnection::EndRows(std::string_view packet) {
  // An EOF packet: 0xFE, then two bytes each for the number of warnings and the status.
  if (packet.front() != '\xFE' || packet.size() != 5) throw Error(ErrorKind::kSource, "MySQL sent a malformed row");
  // As mysql_stmt_fetch() leaves them after the last row.
  statement_->state = MYSQL_STMT_FETCH_DONE;
  handle_->status = MYSQL_STATUS_READY;
  busy_ = false;
  if (Load<uint16_t>(&packet[1]) == 0) return;
  // The server only warns when it has cut a value short.
  for (const std::vector<std::string>& warning : Query("SHOW WARNINGS").rows) {
    for (const int code : {ER_CUT_VALUE_GROUP_CONCAT, ER_WARN_ALLOWED_PACKET_OVERFLOWED}) {
      if (warning.at(1) != std::to_string(code)) continue;
      throw Error(ErrorKind::kSource, "MySQL cut a value short: " + warning.at(2))
          .WithHint(code == ER_CUT_VALUE_GROUP_CONCAT ? "have group_concat_max_len raised"
                                                      : "have max_allowed_packet raised");
    }
  }
}

std::string QuoteMysqlName(std::string_view name) { return Quote(name, '`'); }

std::string QuoteMysqlLiteral(std::string_view text) { return Formatted("_utf8mb4 X'{}'", ToHex(text)); }

}  // namespace penstock
