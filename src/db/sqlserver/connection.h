#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "core/cancel.h"
#include "db/login.h"
#include "db/sqlserver/session.h"
#include "tsql/cell.h"

namespace penstock {

// Values as text, with bits as 0 and 1, bytes as they are, and NULL as the empty string.
struct TdsResult {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;
};

// What the server says of a session.
struct SqlServerPlace {
  std::string database;
  std::string default_schema;
  std::string collation;  // The database's.
  std::string server;
};

// A connection through db-lib. Every wait ends when the token is cancelled, and destroying it rolls back.
// An error of the kind kSource or kBusy is the server's refusal, after which the connection can still be used.
// For one thread at a time.
class SqlServerConnection {
 public:
  SqlServerConnection(SqlServerSettings& settings, const PasswordPrompt& prompt, const CancelToken& cancel);

  const SqlServerPlace& place() const { return place_; }
  // From now on, cancelling interrupts nothing.
  void IgnoreCancel() { watcher_ = {}; }

  // The batch's last result that has columns.
  TdsResult Query(const std::string& batch);
  // The first value of that, or the empty string.
  std::string QueryValue(const std::string& batch);
  // Returns the rows that the last statement changed.
  int64_t Execute(const std::string& batch);

  // Starts a SELECT, whose rows must all be taken before anything else is done.
  std::vector<TdsField> Start(const std::string& statement);
  // Returns false once the server has said that all rows were sent. Text that has no UTF-8 form is an error of the
  // kind kData, and row() then has a question mark in its place.
  bool NextRow();
  // It lasts until the next call.
  std::span<const TdsCell> row() const { return row_; }

  // Starts a bulk copy with one hint, since db-lib sends no more. `columns` has an entry for each of the table's; those
  // without a type get NULL or their default. If SendRow() throws, the connection can only be destroyed.
  void StartBulk(const std::string& table, std::string hint, bool keep_identity,
                 std::span<const std::optional<TdsType>> columns);
  // Takes a cell for each column that has a type. FreeTDS cuts a value that is too long, removes blanks at the end of
  // text, and takes text that is one NUL for the empty string.
  void SendRow(std::span<const TdsCell> cells);
  // Call it after one row at least. Returns the rows that were stored; if it throws, none was.
  int64_t EndBulk();

 private:
  void Send(const std::string& batch);
  // Moves to the next result that has columns, and returns false at the end of the batch.
  bool NextResult();
  void DescribeResult();
  bool FetchRow();
  void Check(bool succeeded);
  [[noreturn]] void Fail();

  const CancelToken* cancel_;
  std::unique_ptr<TdsSession> session_;
  std::jthread watcher_;
  SqlServerPlace place_;
  std::vector<TdsField> fields_;
  std::vector<TdsCell> row_;
  std::vector<int> bulk_columns_;
  int64_t changed_rows_ = 0;
  bool failed_ = false;  // The batch has, whether or not a message says why.
};

}  // namespace penstock
