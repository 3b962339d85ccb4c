#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/cancel.h"
#include "db/mysql/handshake.h"

namespace penstock {

// A column of a result, as the server describes it.
struct MysqlField {
  std::string name;
  enum_field_types type;
  unsigned flags;
  uint64_t length;
  unsigned decimals;
  bool binary;            // Its character set is.
  std::string type_name;  // Of a type that MariaDB sends as a string, such as uuid. Otherwise empty.

  bool zero_is_null = false;     // It is a date, and the user wants 0000-00-00 as NULL.
  bool keeps_odd_dates = false;  // See odd_dates.h.

  bool is_unsigned() const { return (flags & UNSIGNED_FLAG) != 0; }
};

// A small result, as text. A NULL is an empty string.
struct MysqlResult {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;

  std::vector<std::string> Column(size_t index) const;
};

struct MysqlChange {
  int64_t rows;  // For an UPDATE, all that it matched.
  unsigned warnings;
};

// A session in UTC and UTF-8, which is read-only unless the settings are for loading. For one thread at a time. Any
// call ends soon after `cancel`, which must outlive this, is cancelled. Destroying it ends a statement that is still
// running on the server.
class MysqlConnection {
 public:
  MysqlConnection(MysqlSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel);
  ~MysqlConnection();

  // Tells servers apart that answer at one address.
  const std::string& server() const { return server_; }

  uint64_t id() const { return id_; }
  // The server's number for the error that the last call threw.
  unsigned error_code() const { return mysql_errno(handle_.get()); }
  // With the password, if that was asked for.
  const MysqlSettings& settings() const { return settings_; }

  // Runs the statement, and says whether the server took it.
  bool Try(const std::string& statement);
  MysqlResult Query(const std::string& statement);

  // `local_file` is what the server gets, once, if it asks for a file during this statement. No real file is ever read.
  MysqlChange Change(const std::string& statement, std::optional<std::string_view> local_file = std::nullopt);

  // From now on, calls run to their end.
  void IgnoreCancel();

  // The columns that a statement would give. It is not run.
  std::vector<MysqlField> Describe(const std::string& statement);

  // Runs a statement in the binary protocol. Until NextRow() has given nothing, no other call may be made.
  std::vector<MysqlField> Start(const std::string& statement);
  // The next row's packet, which lasts until the next call. Gives nothing only once the server has said that the
  // result is complete.
  std::optional<std::string_view> NextRow();

 private:
  void ServeFilesFromMemory();
  void SetUpSession();
  void Prepare(const std::string& statement);
  std::vector<MysqlField> PreparedFields() const;
  void EndRows(std::string_view packet);
  void KillOnServer() const;
  [[noreturn]] void Fail(unsigned code, const char* message);
  [[noreturn]] void Fail() { Fail(mysql_errno(handle_.get()), mysql_error(handle_.get())); }

  const CancelToken* cancel_;
  // Closed after the connection, so that it does not read the rest of its rows first.
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_{nullptr, mysql_stmt_close};
  MysqlHandle handle_;
  MysqlSettings settings_;
  uint64_t id_;
  std::string server_;
  bool busy_ = false;
  std::optional<std::string_view> offered_;  // The local file, until the server asks for it.
  std::string_view unsent_;
  std::jthread watcher_;
};

// For SET: how long a statement waits for a lock that is not expected to be held.
inline constexpr const char* kMysqlBriefWait = "lock_wait_timeout = 2, innodb_lock_wait_timeout = 2";
inline constexpr const char* kMysqlUsualWait = "lock_wait_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT";

std::string QuoteMysqlName(std::string_view name);
// Means the same in every sql_mode.
std::string QuoteMysqlLiteral(std::string_view text);

}  // namespace penstock
