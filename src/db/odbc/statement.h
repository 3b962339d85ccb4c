#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "db/odbc/connection.h"

namespace penstock {

// A statement handle. It must not outlive its connection, nor the buffers that are bound to it.
// Columns are numbered from 0.
class OdbcStatement {
 public:
  explicit OdbcStatement(OdbcConnection& connection);
  OdbcStatement(const OdbcStatement&) = delete;
  OdbcStatement& operator=(const OdbcStatement&) = delete;
  ~OdbcStatement();

  // Calls one of Odbc()'s functions on it. Throws if that fails or is cancelled.
  template <class Function, class... Arguments>
  SQLRETURN Call(Function function, Arguments... arguments) {
    connection_->ThrowIfCancelled();
    connection_->waiting_.store(handle_, std::memory_order_release);
    const SQLRETURN result = function(handle_, arguments...);
    connection_->waiting_.store(nullptr, std::memory_order_release);
    // A result that was cancelled may look as if it had ended.
    connection_->ThrowIfCancelled();
    return result == SQL_SUCCESS ? result : connection_->Check(result, SQL_HANDLE_STMT, handle_);
  }

  void Set(SQLINTEGER attribute, SQLPOINTER value) { Call(Odbc().SetStmtAttrW, attribute, value, 0); }
  // Spares the server work, where SQL has no known way to. Not every driver obeys.
  void LimitRows(int64_t rows);

  void Prepare(std::string_view sql);
  // Runs what was prepared. Throws if the driver warns that it cut a value.
  void ExecutePrepared();
  // Returns false if it found no rows to change.
  bool Execute(std::string_view sql);
  // Executes it, and goes to its first result that has columns. Returns false if none has.
  bool Open(std::string_view sql);
  // Goes past all results, since later ones may hold errors. Returns the rows changed, if the driver says.
  std::optional<int64_t> CountChanges();
  // The same after the last row. Throws if more rows follow.
  void Close();

  size_t CountColumns();
  bool Fetch() { return Call(Odbc().Fetch) != SQL_NO_DATA; }
  // The whole of a value of any length in the current row, or nothing for NULL. It lies in `buffer`.
  std::optional<std::string_view> GetData(size_t column, SQLSMALLINT c_type, Buffer& buffer);
  std::vector<OdbcRow> FetchText(std::optional<int64_t> max_rows = {});

 private:
  OdbcConnection* connection_;
  SQLHSTMT handle_ = nullptr;
  bool open_ = false;
};

// The zeros with which a driver ends a value of that C type.
constexpr size_t TerminatorBytes(SQLSMALLINT c_type) {
  return c_type == SQL_C_WCHAR ? 2 : (c_type == SQL_C_CHAR ? 1 : 0);
}

}  // namespace penstock
