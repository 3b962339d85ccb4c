#include "db/sqlserver/connection.h"

#include <sybdb.h>

#include <algorithm>
#include <utility>

#include "core/formatted.h"
#include "core/number.h"
#include "db/socket.h"
#include "db/sqlserver/handshake.h"

namespace penstock {
namespace {

static_assert(sizeof(TdsMoment) == sizeof(DBDATETIMEALL) && offsetof(TdsMoment, day) == offsetof(DBDATETIMEALL, date));
static_assert(offsetof(TdsDecimal, negative) == offsetof(DBNUMERIC, array));

// db-lib gets a server's legacy settings, under which large values are cut to 4,096 bytes. With XACT_ABORT off, a
// statement that is refused is undone alone, so that a load can go on to find the row at fault.
constexpr const char* kSessionSettings =
    "SET ANSI_NULLS ON; SET ANSI_PADDING ON; SET ANSI_WARNINGS ON; SET ANSI_NULL_DFLT_ON ON; SET QUOTED_IDENTIFIER ON; "
    "SET CONCAT_NULL_YIELDS_NULL ON; SET ARITHABORT ON; SET IMPLICIT_TRANSACTIONS OFF; SET CURSOR_CLOSE_ON_COMMIT OFF; "
    "SET NUMERIC_ROUNDABORT OFF; SET NOCOUNT OFF; SET XACT_ABORT OFF; SET TEXTSIZE 2147483647";

constexpr int kGuidCode = 36;  // sybdb.h has no name for these two.
constexpr int kClrCode = 240;
constexpr int kFatalSeverity = 20;

// The first code of each type is the one that it is loaded as.
constexpr auto kTypeCodes = std::to_array<std::pair<TdsType, int>>({
    {TdsType::kBit, SYBBIT},
    {TdsType::kTinyint, SYBINT1},
    {TdsType::kSmallint, SYBINT2},
    {TdsType::kInt, SYBINT4},
    {TdsType::kBigint, SYBINT8},
    {TdsType::kReal, SYBREAL},
    {TdsType::kFloat, SYBFLT8},
    {TdsType::kDecimal, SYBDECIMAL},
    {TdsType::kDecimal, SYBNUMERIC},
    {TdsType::kMoney, SYBMONEY},
    {TdsType::kSmallmoney, SYBMONEY4},
    {TdsType::kDatetime, SYBDATETIME},
    {TdsType::kSmalldatetime, SYBDATETIME4},
    {TdsType::kDate, SYBMSDATE},
    {TdsType::kTime, SYBMSTIME},
    {TdsType::kDatetime2, SYBMSDATETIME2},
    {TdsType::kDatetimeoffset, SYBMSDATETIMEOFFSET},
    {TdsType::kGuid, kGuidCode},
    {TdsType::kText, SYBCHAR},
    {TdsType::kText, SYBTEXT},
    {TdsType::kBinary, SYBBINARY},
    {TdsType::kBinary, SYBIMAGE},
    {TdsType::kBinary, kClrCode},
});

// FreeTDS reports these, and then returns the row as if it were good.
bool IsEncodingError(const TdsError& error) {
  return !error.from_server && error.number >= SYBEICONVIU && error.number <= SYBEICONV2BIG;
}

Error ServerError(const TdsError& error) {
  const std::string message = "SQL Server says: " + error.text;
  switch (error.number) {
    case 1204:
    case 1205:
    case 1222:
      return Error(ErrorKind::kBusy, message).WithHint("run it again when that lock has been released");
    case 229:
    case 230:
      return Error(ErrorKind::kSource, message)
          .WithHint(error.number == 230 ? "--columns reads only some columns" : "have that permission granted");
    case 1088:
      return Error(ErrorKind::kSource, message).WithHint("loading identity values needs ALTER on the table");
    case 1101:
    case 1105:
    case 9002:
    case 40544:
      return Error(ErrorKind::kSource, message).WithHint("make room on the server, and run it again");
    case 41368:
      return Error(ErrorKind::kSource, message)
          .WithHint("run ALTER DATABASE CURRENT SET MEMORY_OPTIMIZED_ELEVATE_TO_SNAPSHOT ON");
    case 3952:
    case 41332:
      return Error(ErrorKind::kSource, message).WithHint("--no-snapshot reads it all the same");
    case 3958:
    case 3961:
      return Error(ErrorKind::kSource, message).WithHint("run it again");
    default:
      return {ErrorKind::kSource, message};
  }
}

}  // namespace

SqlServerConnection::SqlServerConnection(SqlServerSettings& settings, const PasswordPrompt& prompt,
                                         const CancelToken& cancel)
    : cancel_(&cancel),
      session_(LogInToSqlServer(settings, prompt, [&] { return cancel.cancelled(); })),
      // The server gives up a session's work when its socket closes.
      watcher_(ShutDownOnCancel(dbiordesc(session_->handle), cancel)) {
  ProbeWhenIdle(dbiordesc(session_->handle));
  Execute(kSessionSettings);
  // Otherwise the application, having written less, would lose every deadlock with a load.
  Execute("SET DEADLOCK_PRIORITY LOW");
  const std::vector<std::string> row = Query(
                                           "SELECT DB_NAME(), SCHEMA_NAME(), CAST(DATABASEPROPERTYEX(DB_NAME(), "
                                           "'Collation') AS nvarchar(128)), @@SERVERNAME")
                                           .rows.at(0);
  place_ = {row.at(0), row.at(1).empty() ? "dbo" : row.at(1), row.at(2), row.at(3)};
}

void SqlServerConnection::Fail() {
  if (watcher_.joinable()) cancel_->ThrowIfCancelled();
  const std::vector<TdsError> errors = std::exchange(session_->errors, {});
  const auto sent = std::ranges::find(errors, true, &TdsError::from_server);
  const bool refused = sent != errors.end() && sent->severity < kFatalSeverity && !IsTransientTdsError(sent->number);
  if (dbdead(session_->handle) == 0) {
    if (refused) throw ServerError(*sent);
    if (std::ranges::any_of(errors, IsEncodingError)) {
      throw Error(ErrorKind::kData,
                  "text has no Unicode form: it has half of a surrogate pair, or a byte that its code page lacks");
    }
  }
  std::string reason = errors.empty() ? "its answer made no sense" : errors.front().text;
  if (sent != errors.end()) reason = sent->text;
  throw Error(ErrorKind::kConnection, "the connection to SQL Server was lost: " + reason)
      .WithHint("check the server and the network, then run it again");
}

void SqlServerConnection::Check(bool succeeded) {
  if (!succeeded || !session_->errors.empty()) Fail();
}

void SqlServerConnection::Send(const std::string& batch) {
  // db-lib would send only what comes before it.
  if (batch.contains('\0')) throw Error(ErrorKind::kUsage, "SQL Server takes no NUL character in a name or in SQL");
  changed_rows_ = 0;
  failed_ = false;
  Check(dbcmd(session_->handle, batch.c_str()) == SUCCEED && dbsqlsend(session_->handle) == SUCCEED);
  failed_ = dbsqlok(session_->handle) != SUCCEED;
}

bool SqlServerConnection::NextResult() {
  DBPROCESS* const handle = session_->handle;
  // After an error the rest of the batch must still be read. No batch of ours has this many statements.
  for (int failures = 0; failures < 64 && dbdead(handle) == 0;) {
    const RETCODE result = dbresults(handle);
    if (result == NO_MORE_RESULTS) {
      Check(!failed_);
      return false;
    }
    if (result != SUCCEED) {
      failed_ = true;
      ++failures;
    } else if (dbnumcols(handle) > 0) {
      DescribeResult();
      return true;
    } else if (dbcount(handle) >= 0) {
      changed_rows_ = dbcount(handle);
    }
  }
  Fail();
}

void SqlServerConnection::DescribeResult() {
  DBPROCESS* const handle = session_->handle;
  fields_.clear();
  for (int column = 1; column <= dbnumcols(handle); ++column) {
    const auto* const known =
        std::ranges::find(kTypeCodes, dbcoltype(handle, column), &std::pair<TdsType, int>::second);
    const DBTYPEINFO digits = *dbcoltypeinfo(handle, column);
    const TdsField& field =
        fields_.emplace_back(dbcolname(handle, column), known == kTypeCodes.end() ? TdsType::kBinary : known->first,
                             digits.precision, digits.scale);
    const bool decimal = field.type == TdsType::kDecimal;
    if (known == kTypeCodes.end() || (decimal && (field.precision < 1 || field.precision > kMaxDecimalDigits)) ||
        field.scale > (decimal ? field.precision : kTdsSecondDigits)) {
      throw Error(ErrorKind::kData,
                  Formatted("SQL Server sent column {} in a type that penstock cannot read", field.name));
    }
  }
  row_.resize(fields_.size());
}

bool SqlServerConnection::FetchRow() {
  DBPROCESS* const handle = session_->handle;
  const STATUS status = dbnextrow(handle);
  if (status == NO_MORE_ROWS) return false;
  if (status != REG_ROW) Fail();
  for (int column = 0; TdsCell& cell : row_) {
    const bool sized = fields_[column++].type >= TdsType::kText;
    const auto* const bytes = reinterpret_cast<const char*>(dbdata(handle, column));
    cell = TdsCell(bytes, sized ? dbdatlen(handle, column) : 0);
  }
  return true;
}

TdsResult SqlServerConnection::Query(const std::string& batch) {
  Send(batch);
  TdsResult result;
  std::string text;
  std::string spelling;
  while (NextResult()) {
    result = {};
    for (const TdsField& field : fields_) result.names.push_back(field.name);
    while (FetchRow()) {
      std::vector<std::string>& row = result.rows.emplace_back(fields_.size());
      for (size_t i = 0; i < row.size(); ++i) {
        const Value value = ValueOfCell(fields_[i], row_[i], text);
        if (value.kind == ValueKind::kBoolean) {
          row[i] = std::to_string(value.integer);
        } else if (value.kind != ValueKind::kNull) {
          row[i] = value.kind == ValueKind::kBytes ? value.text : value.Spell(spelling);
        }
      }
    }
  }
  return result;
}

std::string SqlServerConnection::QueryValue(const std::string& batch) {
  const TdsResult result = Query(batch);
  return result.rows.empty() ? "" : result.rows.front().front();
}

int64_t SqlServerConnection::Execute(const std::string& batch) {
  Query(batch);
  return changed_rows_;
}

std::vector<TdsField> SqlServerConnection::Start(const std::string& statement) {
  Send(statement);
  if (!NextResult()) throw Error(ErrorKind::kSource, "SQL Server sent no columns");
  return fields_;
}

bool SqlServerConnection::NextRow() {
  if (FetchRow()) {
    Check(true);
    return true;
  }
  // An error in mid-result looks like its end.
  if (NextResult()) throw Error(ErrorKind::kData, "SQL Server sent more than one result");
  return false;
}

void SqlServerConnection::StartBulk(const std::string& table, std::string hint, bool keep_identity,
                                    std::span<const std::optional<TdsType>> columns) {
  DBPROCESS* const handle = session_->handle;
  Check(bcp_init(handle, table.c_str(), nullptr, nullptr, DB_IN) == SUCCEED);
  if (std::cmp_not_equal(dbnumcols(handle), columns.size())) {
    throw Error(ErrorKind::kDestination, "the table's columns changed during the load").WithHint("run this again");
  }
  auto* const hint_bytes = reinterpret_cast<BYTE*>(hint.data());
  Check(bcp_options(handle, BCPHINTS, hint_bytes, static_cast<int>(hint.size())) == SUCCEED &&
        bcp_control(handle, BCPKEEPIDENTITY, keep_identity ? 1 : 0) == SUCCEED);
  bulk_columns_.clear();
  for (int column = 1; const std::optional<TdsType>& type : columns) {
    if (type) {
      const int code = std::ranges::find(kTypeCodes, *type, &std::pair<TdsType, int>::first)->second;
      Check(bcp_bind(handle, nullptr, 0, 0, nullptr, 0, code, column) == SUCCEED);
      bulk_columns_.push_back(column);
    }
    ++column;
  }
}

void SqlServerConnection::SendRow(std::span<const TdsCell> cells) {
  DBPROCESS* const handle = session_->handle;
  for (size_t i = 0; i < cells.size(); ++i) {
    // To db-lib a length of 0 is NULL, and -1 with neither prefix nor terminator is the empty value.
    const DBINT length = cells[i].empty() ? -1 : static_cast<DBINT>(cells[i].size());
    bcp_colptr(handle, reinterpret_cast<BYTE*>(const_cast<char*>(cells[i].data())), bulk_columns_[i]);
    bcp_collen(handle, cells[i].data() == nullptr ? 0 : length, bulk_columns_[i]);
  }
  Check(bcp_sendrow(handle) == SUCCEED);
}

int64_t SqlServerConnection::EndBulk() {
  const DBINT rows = bcp_done(session_->handle);
  Check(rows >= 0);
  return rows;
}

}  // namespace penstock
