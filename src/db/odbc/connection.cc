#include "db/odbc/connection.h"

#include <algorithm>
#include <array>
#include <condition_variable>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "db/odbc/statement.h"
#include "db/odbc/types.h"

namespace penstock {
namespace {

struct Diagnostic {
  std::string state;
  std::string text;

  // Classes 00 to 02 are no errors, but these two warnings report a failed row and a lost fraction.
  bool is_error() const { return state == "01S01" || state == "01S07" || state >= "03"; }
};

std::vector<Diagnostic> DiagnosticsOf(SQLSMALLINT type, SQLHANDLE handle) {
  constexpr SQLSMALLINT kMostRecords = 1024;
  std::vector<Diagnostic> records;
  std::u16string state(6, 0);
  std::u16string text(1024, 0);
  SQLINTEGER code = 0;
  SQLSMALLINT length = 0;
  for (SQLSMALLINT number = 1; number <= kMostRecords; ++number) {
    const auto room = static_cast<SQLSMALLINT>(text.size() - 1);
    if (!SQL_SUCCEEDED(Odbc().GetDiagRecW(type, handle, number, OdbcText(state), &code, OdbcText(text), room, &length)))
      break;
    std::string line = ToUtf8UpToNul(text);
    std::ranges::replace(line, '\n', ' ');
    // The makers' names come first, each in brackets.
    while (line.starts_with('[') && line.contains(']')) line.erase(0, line.find(']') + 1);
    records.push_back({ToUtf8UpToNul(state), std::string(Trim(line))});
  }
  return records;
}

ErrorKind KindOf(std::string_view state) {
  if (state.starts_with("08") || state.starts_with("28") || state.starts_with("57P")) return ErrorKind::kConnection;
  return state.starts_with("22") || state.starts_with("23") ? ErrorKind::kData : ErrorKind::kSource;
}

// A data source may carry these, so the connection string does not tell.
void RefuseHarmfulSettings(OdbcConnection& connection) {
  OdbcStatement statement(connection);
  if (connection.dialect().probe.empty() || !statement.Open(connection.dialect().probe)) return;
  const OdbcKind integer = KindOfSqlType(DescribeOdbcColumn(statement, 1).sql_type);
  const bool keeps_lines = statement.FetchText().at(0).at(0) == "\n";
  if (keeps_lines && (integer == OdbcKind::kBigInt || integer == OdbcKind::kDecimal)) return;
  throw Error(ErrorKind::kUsage,
              Formatted("the ODBC driver is set to change {}", keeps_lines ? "bigints" : "line ends"))
      .WithHint(Formatted("set {}=0 in the connection string or data source", keeps_lines ? "BI" : "LFConversion"));
}

Error ToError(std::vector<Diagnostic> records, const OdbcConnectionString& target) {
  if (records.empty()) return {ErrorKind::kSource, "the ODBC driver failed, and gave no reason"};
  const Diagnostic& first = std::ranges::stable_partition(records, &Diagnostic::is_error).begin() == records.begin()
                                ? records.back()
                                : records.front();
  return Error(KindOf(first.state), Formatted("{} (SQLSTATE {})", target.Hide(first.text), first.state))
      .WithHint(first.state == "07006" ? "penstock needs a Unicode driver, such as psqlodbcw.so; is this one?" : "");
}

// A driver that was built with a 32-bit SQLLEN fills only half of each length, and its NULLs would pass for values.
bool HasShortLengths(OdbcConnection& connection) {
  constexpr SQLLEN kUnwritten = 0x5a5a5a5a5a5a5a5a;
  SQLLEN length = kUnwritten;
  SQLINTEGER sql_type = 0;
  try {
    OdbcStatement statement(connection);
    statement.Call(Odbc().GetTypeInfoW, SQL_INTEGER);
    if (statement.Fetch()) statement.Call(Odbc().GetData, 2, SQL_C_SLONG, &sql_type, sizeof sql_type, &length);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;  // Reading does not need the list of types.
  }
  return length != kUnwritten && length >> 32 == kUnwritten >> 32;
}

}  // namespace

struct OdbcConnection::Handles {
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    if (connected) {
      // Some drivers commit when they disconnect.
      if (!SQL_SUCCEEDED(Odbc().EndTran(SQL_HANDLE_DBC, connection, SQL_ROLLBACK))) return;
      Odbc().Disconnect(connection);
    }
    if (connection != nullptr) Odbc().FreeHandle(SQL_HANDLE_DBC, connection);
    if (environment != nullptr) Odbc().FreeHandle(SQL_HANDLE_ENV, environment);
  }

  SQLHENV environment = nullptr;
  SQLHDBC connection = nullptr;
  bool connected = false;
};

OdbcConnection::OdbcConnection(OdbcConnectionString target, const CancelToken& cancel)
    : target_(std::move(target)), cancel_(&cancel), handles_(std::make_shared<Handles>()) {
  Connect();
  dbms_ = InfoText(SQL_DBMS_NAME);
  dialect_ = &ChooseOdbcDialect(dbms_);
  if (!dialect_->instead.empty()) {
    throw Error(ErrorKind::kUsage, Formatted("ODBC would not carry {}'s values exactly", dbms_))
        .WithHint(Formatted("use {} instead", dialect_->instead));
  }
  name_quote_ = Trim(InfoText(SQL_IDENTIFIER_QUOTE_CHAR));
  watcher_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
  if (HasShortLengths(*this)) {
    throw Error(ErrorKind::kUsage, "this ODBC driver has 32-bit lengths, with which NULLs would be misread")
        .WithHint("use one that was built with a 64-bit SQLLEN; for Db2, libdb2o.so instead of libdb2.so");
  }
  for (const std::string_view statement : dialect_->session) Execute(statement);
  RefuseHarmfulSettings(*this);
}

OdbcConnection::~OdbcConnection() = default;

SQLHDBC OdbcConnection::handle() const { return handles_->connection; }

void OdbcConnection::Connect() {
  const OdbcApi& odbc = Odbc();
  if (!SQL_SUCCEEDED(odbc.AllocHandle(SQL_HANDLE_ENV, nullptr, &handles_->environment)) ||
      !SQL_SUCCEEDED(odbc.SetEnvAttr(handles_->environment, SQL_ATTR_ODBC_VERSION, OdbcValue(SQL_OV_ODBC3), 0)) ||
      !SQL_SUCCEEDED(odbc.AllocHandle(SQL_HANDLE_DBC, handles_->environment, &handles_->connection))) {
    throw Error(ErrorKind::kConnection, "the ODBC driver manager did not start");
  }
  auto connect = [handles = handles_, text = ToUtf16(target_.text())]() mutable {
    handles->connected = SQL_SUCCEEDED(Odbc().DriverConnectW(handles->connection, nullptr, OdbcText(text), SQL_NTS,
                                                             nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT));
  };
  if (!RunAbandonably(std::move(connect), [&] { return cancel_->cancelled(); })) cancel_->ThrowIfCancelled();
  if (handles_->connected) return;
  const std::vector<Diagnostic> records = DiagnosticsOf(SQL_HANDLE_DBC, handle());
  Error error(ErrorKind::kConnection, Formatted("cannot connect through ODBC: {}", ToError(records, target_).what()));
  // The driver manager reports a library that it cannot open as a warning.
  const bool no_driver = std::ranges::all_of(
      records, [](const Diagnostic& record) { return record.state.starts_with("IM") || !record.is_error(); });
  if (!no_driver) throw std::move(error);
  throw std::move(error).WithHint(
      "name a DSN from ~/.odbc.ini or /etc/odbc.ini, or a Driver from /etc/odbcinst.ini or by its full path; a driver "
      "that is listed without its directory needs the system's unixODBC");
}

void OdbcConnection::Watch(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(cancelling_);
  while (!stopped.wait_for(lock, stop, CancelToken::kCheckInterval, [&] { return stop.stop_requested(); })) {
    if (!cancellable_ || !cancel_->cancelled()) continue;
    // Again and again, since a driver ignores it if the call has not yet begun.
    if (SQLHSTMT statement = waiting_) Odbc().Cancel(statement);
  }
}

SQLRETURN OdbcConnection::Check(SQLRETURN result, SQLSMALLINT type, SQLHANDLE about) const {
  if (result == SQL_SUCCESS || result == SQL_NO_DATA) return result;
  std::vector<Diagnostic> records = DiagnosticsOf(type, about);
  if (result == SQL_SUCCESS_WITH_INFO && std::ranges::none_of(records, &Diagnostic::is_error)) return result;
  throw ToError(std::move(records), target_);
}

bool OdbcConnection::WarnedOfCut(SQLHSTMT statement) {
  return std::ranges::contains(DiagnosticsOf(SQL_HANDLE_STMT, statement), "01004", &Diagnostic::state);
}

std::string OdbcConnection::InfoText(SQLUSMALLINT what) const {
  std::u16string text(256, 0);
  SQLSMALLINT bytes = 0;
  const auto room = static_cast<SQLSMALLINT>(2 * (text.size() - 1));
  return SQL_SUCCEEDED(Odbc().GetInfoW(handle(), what, text.data(), room, &bytes)) ? ToUtf8UpToNul(text) : "";
}

std::string OdbcConnection::QuoteName(const std::string& name) const {
  if (!name_quote_.empty() && !name.contains('\0')) return Quote(name, name_quote_.front());
  if (Lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos) return name;
  throw Error(ErrorKind::kUsage, Formatted("the ODBC driver has no way to quote the name {}", Excerpt(name)));
}

std::string OdbcConnection::QuoteTable(const TableName& table) const {
  return (table.schema.empty() ? "" : QuoteName(table.schema) + '.') + QuoteName(table.name);
}

bool OdbcConnection::CanQuote(std::string_view text) const {
  return IsUtf8(text) && !text.contains('\0') && (dialect_->plain_backslashes || !text.contains('\\'));
}

std::string OdbcConnection::QuoteText(std::string_view text) const {
  if (CanQuote(text)) return std::string(dialect_->text_prefix) + Quote(text, '\'');
  throw Error(ErrorKind::kUsage, Formatted("{} cannot be written safely in this database's SQL", Excerpt(text)))
      .WithHint("use no backslash in it");
}

std::optional<int64_t> OdbcConnection::Execute(std::string_view statement) {
  if (statement.empty()) return 0;
  OdbcStatement running(*this);
  return running.Execute(statement) ? running.CountChanges() : 0;
}

std::vector<OdbcRow> OdbcConnection::Query(std::string_view statement, std::optional<int64_t> max_rows) {
  if (statement.empty()) return {};
  OdbcStatement running(*this);
  if (max_rows) running.LimitRows(*max_rows);
  return running.Open(statement) ? running.FetchText(max_rows) : std::vector<OdbcRow>();
}

void OdbcConnection::Begin() {
  if (std::exchange(in_transaction_, true)) return;
  Check(Odbc().SetConnectAttrW(handle(), SQL_ATTR_AUTOCOMMIT, OdbcValue(SQL_AUTOCOMMIT_OFF), SQL_IS_UINTEGER),
        SQL_HANDLE_DBC, handle());
}

void OdbcConnection::End(SQLSMALLINT how) {
  if (!in_transaction_) return;
  Check(Odbc().EndTran(SQL_HANDLE_DBC, handle(), how), SQL_HANDLE_DBC, handle());
  in_transaction_ = false;
  // If this fails, so will the next statement; the transaction has ended as it should.
  Odbc().SetConnectAttrW(handle(), SQL_ATTR_AUTOCOMMIT, OdbcValue(SQL_AUTOCOMMIT_ON), SQL_IS_UINTEGER);
}

}  // namespace penstock
