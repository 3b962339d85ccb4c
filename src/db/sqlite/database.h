#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/cancel.h"

namespace penstock {

class SqliteDatabase;

// A prepared statement, which must not outlive its database.
class SqliteStatement {
 public:
  // Throws if `sql` is not exactly one statement.
  SqliteStatement(const SqliteDatabase& database, const std::string& sql);

  sqlite3_stmt* get() const { return statement_.get(); }

  // Starts again, with these parameters.
  SqliteStatement& Bind(std::initializer_list<int64_t> integers);
  SqliteStatement& Bind(std::string_view text);
  // Returns whether there is a row.
  bool Step();

  int64_t Integer(int column) const { return sqlite3_column_int64(get(), column); }
  std::string Text(int column) const;

 private:
  const SqliteDatabase* database_;
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_;
};

// A connection whose waits and statements end when its token is cancelled. For one thread at a time.
class SqliteDatabase {
 public:
  enum class Access : uint8_t { kRead, kCreate };

  SqliteDatabase(std::string path, Access access, const CancelToken& cancel);
  SqliteDatabase(const SqliteDatabase&) = delete;
  SqliteDatabase& operator=(const SqliteDatabase&) = delete;
  ~SqliteDatabase() = default;

  sqlite3* get() const { return database_.get(); }
  const std::string& path() const { return path_; }

  // Whether a statement waits for another connection's lock, as it does at first.
  void set_patient(bool patient) const;

  // Runs statements of our own.
  void Execute(const std::string& statements) const;
  // The first column of the first row, or 0.
  int64_t QueryInteger(const std::string& sql) const;
  // The first column of each row.
  std::vector<std::string> QueryColumn(const std::string& sql) const;

  // Throws for the call that has just failed.
  [[noreturn]] void ThrowLastError() const;

 private:
  std::string path_;
  const CancelToken* cancel_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> database_;
};

}  // namespace penstock
