#include "db/sqlite/database.h"

#include <system_error>
#include <thread>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr std::chrono::seconds kBusyPatience{60};

int WaitWhileBusy(void* cancel, int waits) {
  constexpr std::chrono::milliseconds kNap{2};
  if (static_cast<const CancelToken*>(cancel)->cancelled() || waits * kNap > kBusyPatience) return 0;
  std::this_thread::sleep_for(kNap);
  return 1;
}

int IsCancelled(void* cancel) { return static_cast<const CancelToken*>(cancel)->cancelled() ? 1 : 0; }

}  // namespace

SqliteStatement::SqliteStatement(const SqliteDatabase& database, const std::string& sql)
    : database_(&database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  const char* rest = nullptr;
  const int status = sqlite3_prepare_v2(database.get(), sql.c_str(), -1, &prepared, &rest);
  statement_.reset(prepared);
  if (status != SQLITE_OK) database.ThrowLastError();
  if (prepared == nullptr || !Trim(rest).empty()) throw Error(ErrorKind::kUsage, "the SQL must be a single statement");
}

SqliteStatement& SqliteStatement::Bind(std::initializer_list<int64_t> integers) {
  sqlite3_reset(get());
  for (int index = 0; const int64_t integer : integers) sqlite3_bind_int64(get(), ++index, integer);
  return *this;
}

SqliteStatement& SqliteStatement::Bind(std::string_view text) {
  sqlite3_reset(get());
  sqlite3_bind_text64(get(), 1, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  return *this;
}

bool SqliteStatement::Step() {
  const int status = sqlite3_step(get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_->ThrowLastError();
  return status == SQLITE_ROW;
}

std::string SqliteStatement::Text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(get(), column));
  return text == nullptr ? "" : text;
}

SqliteDatabase::SqliteDatabase(std::string path, Access access, const CancelToken& cancel)
    : path_(std::move(path)), cancel_(&cancel), database_(nullptr, sqlite3_close_v2) {
  // Counting memory takes a lock that all connections share.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags = access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  // With a directory in front, "file:x" and ":memory:" are names of files like any other.
  const std::string file = path_.starts_with('/') ? path_ : "./" + path_;
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened);
  if (status != SQLITE_OK) ThrowLastError();
  set_patient(true);
  sqlite3_progress_handler(get(), 20'000, IsCancelled, const_cast<CancelToken*>(cancel_));
}

void SqliteDatabase::set_patient(bool patient) const {
  sqlite3_busy_handler(get(), patient ? WaitWhileBusy : nullptr, const_cast<CancelToken*>(cancel_));
}

void SqliteDatabase::Execute(const std::string& statements) const {
  if (sqlite3_exec(get(), statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) ThrowLastError();
}

int64_t SqliteDatabase::QueryInteger(const std::string& sql) const {
  SqliteStatement statement(*this, sql);
  return statement.Step() ? statement.Integer(0) : 0;
}

std::vector<std::string> SqliteDatabase::QueryColumn(const std::string& sql) const {
  std::vector<std::string> values;
  for (SqliteStatement statement(*this, sql); statement.Step();) values.push_back(statement.Text(0));
  return values;
}

void SqliteDatabase::ThrowLastError() const {
  cancel_->ThrowIfCancelled();
  const std::string message = sqlite3_errmsg(get());
  if (sqlite3_extended_errcode(get()) == SQLITE_READONLY_ROLLBACK) {
    throw Error(ErrorKind::kSource, path_ + " has a transaction that was cut short, which only a writer can roll back")
        .WithHint("open it once with a program that may write to it, such as the sqlite3 shell");
  }
  switch (sqlite3_errcode(get())) {
    case SQLITE_CANTOPEN: {
      const int cause = sqlite3_system_errno(get());
      throw Error(ErrorKind::kConnection,
                  Formatted("cannot open {}: {}", path_, cause != 0 ? std::generic_category().message(cause) : message))
          .WithHint("check the path after sqlite:, and who may read it");
    }
    case SQLITE_NOTADB:
      throw Error(ErrorKind::kSource, path_ + " is not a SQLite database, or is an encrypted one");
    case SQLITE_CORRUPT:
      throw Error(ErrorKind::kSource, Formatted("{} is damaged: {}", path_, message))
          .WithHint("restore it from a backup, or salvage it with the sqlite3 shell's .recover");
    case SQLITE_BUSY:
      throw Error(ErrorKind::kConnection, Formatted("another program has kept {} locked for a minute", path_))
          .WithHint("run this again later; in WAL mode, writers do not lock readers out");
    default:
      throw Error(ErrorKind::kSource, "SQLite says: " + message);
  }
}

}  // namespace penstock
