#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/cancel.h"
#include "core/table_name.h"
#include "db/odbc/api.h"
#include "db/odbc/connection_string.h"
#include "db/odbc/dialect.h"

namespace penstock {

// As text, in which NULL is empty.
using OdbcRow = std::vector<std::string>;

// One session, for one thread at a time. Each statement commits by itself until Begin(). Destroying it rolls back.
// When the token is cancelled, a thread of its own calls SQLCancel on the statement that is waiting.
class OdbcConnection {
 public:
  OdbcConnection(OdbcConnectionString target, const CancelToken& cancel);
  OdbcConnection(const OdbcConnection&) = delete;
  OdbcConnection& operator=(const OdbcConnection&) = delete;
  ~OdbcConnection();

  const OdbcDialect& dialect() const { return *dialect_; }
  const std::string& dbms() const { return dbms_; }
  const OdbcConnectionString& target() const { return target_; }
  const CancelToken& cancel() const { return *cancel_; }

  // SQLGetInfo. What the driver does not know is empty, or zero.
  std::string InfoText(SQLUSMALLINT what) const;
  template <class T>
  T Info(SQLUSMALLINT what) const {
    T value = 0;
    return SQL_SUCCEEDED(Odbc().GetInfoW(handle(), what, &value, sizeof value, nullptr)) ? value : 0;
  }

  std::string QuoteName(const std::string& name) const;
  std::string QuoteTable(const TableName& table) const;
  bool CanQuote(std::string_view text) const;
  // Throws unless CanQuote().
  std::string QuoteText(std::string_view text) const;

  // Returns the rows that it changed, if the driver says. An empty statement does nothing.
  std::optional<int64_t> Execute(std::string_view statement);
  std::vector<OdbcRow> Query(std::string_view statement, std::optional<int64_t> max_rows = {});

  void Begin();
  // Both go back to committing each statement, and neither can be cancelled.
  void Commit() { End(SQL_COMMIT); }
  void Rollback() { End(SQL_ROLLBACK); }
  bool in_transaction() const { return in_transaction_; }
  void IgnoreCancel() { cancellable_ = false; }

 private:
  friend class OdbcStatement;
  struct Handles;

  SQLHDBC handle() const;
  void Connect();
  void End(SQLSMALLINT how);
  // Throws if the call failed, or succeeded with a warning that means a loss.
  SQLRETURN Check(SQLRETURN result, SQLSMALLINT type, SQLHANDLE about) const;
  static bool WarnedOfCut(SQLHSTMT statement);
  void ThrowIfCancelled() const {
    if (cancellable_) cancel_->ThrowIfCancelled();
  }
  void Watch(const std::stop_token& stop);

  OdbcConnectionString target_;
  const CancelToken* cancel_;
  std::shared_ptr<Handles> handles_;  // An abandoned attempt to connect keeps them.
  std::string dbms_;
  const OdbcDialect* dialect_ = nullptr;
  std::string name_quote_;
  bool in_transaction_ = false;
  std::atomic<bool> cancellable_ = true;
  std::atomic<SQLHSTMT> waiting_ = nullptr;
  std::mutex cancelling_;  // Keeps a statement from being freed meanwhile.
  std::jthread watcher_;
};

}  // namespace penstock
