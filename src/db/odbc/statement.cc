#include "db/odbc/statement.h"

#include <algorithm>

namespace penstock {

OdbcStatement::OdbcStatement(OdbcConnection& connection) : connection_(&connection) {
  connection.Check(Odbc().AllocHandle(SQL_HANDLE_STMT, connection.handle(), &handle_), SQL_HANDLE_DBC,
                   connection.handle());
}

OdbcStatement::~OdbcStatement() {
  const std::scoped_lock lock(connection_->cancelling_);
  // Some drivers would read the remaining rows first.
  if (open_) Odbc().Cancel(handle_);
  Odbc().FreeHandle(SQL_HANDLE_STMT, handle_);
}

void OdbcStatement::LimitRows(int64_t rows) {
  if (connection_->dialect().limit.empty()) Odbc().SetStmtAttrW(handle_, SQL_ATTR_MAX_ROWS, OdbcValue(rows), 0);
}

void OdbcStatement::Prepare(std::string_view sql) {
  std::u16string text = ToUtf16(sql);
  Call(Odbc().PrepareW, OdbcText(text), SQL_NTS);
}

void OdbcStatement::ExecutePrepared() {
  if (Call(Odbc().Execute) == SQL_SUCCESS_WITH_INFO && OdbcConnection::WarnedOfCut(handle_))
    throw Error(ErrorKind::kData, "the ODBC driver warns that it cut a value short");
}

bool OdbcStatement::Execute(std::string_view sql) {
  std::u16string text = ToUtf16(sql);
  return Call(Odbc().ExecDirectW, OdbcText(text), SQL_NTS) != SQL_NO_DATA;
}

bool OdbcStatement::Open(std::string_view sql) {
  Execute(sql);
  while (CountColumns() == 0) {
    if (Call(Odbc().MoreResults) == SQL_NO_DATA) return false;
  }
  return open_ = true;
}

std::optional<int64_t> OdbcStatement::CountChanges() {
  std::optional<int64_t> changes;
  do {
    SQLLEN rows = -1;
    Call(Odbc().RowCount, &rows);
    if (rows >= 0) changes = changes.value_or(0) + rows;
  } while (Call(Odbc().MoreResults) != SQL_NO_DATA);
  return changes;
}

void OdbcStatement::Close() {
  while (Call(Odbc().MoreResults) != SQL_NO_DATA) {
    if (CountColumns() == 0) continue;
    throw Error(ErrorKind::kSource, "the query gives more than one result").WithHint("--query takes one SELECT");
  }
  open_ = false;
}

size_t OdbcStatement::CountColumns() {
  SQLSMALLINT count = 0;
  Call(Odbc().NumResultCols, &count);
  return count;
}

std::optional<std::string_view> OdbcStatement::GetData(size_t column, SQLSMALLINT c_type, Buffer& buffer) {
  const size_t terminator = TerminatorBytes(c_type);
  buffer.Clear();
  for (size_t room = 4096;;) {
    SQLLEN left = 0;
    const SQLRETURN result = Call(Odbc().GetData, column + 1, c_type, buffer.Room(room + terminator),
                                  static_cast<SQLLEN>(room + terminator), &left);
    if (left == SQL_NULL_DATA) return std::nullopt;
    if (result == SQL_NO_DATA) return buffer.view();
    const bool last = left >= 0 && std::cmp_less_equal(left, room);
    if (!last && result == SQL_SUCCESS) throw Error(ErrorKind::kSource, "the ODBC driver cut a value short");
    buffer.Resize(buffer.size() + (last ? left : room));
    if (last) return buffer.view();
    // A length that is known may still be a guess.
    room = std::clamp<size_t>(left < 0 ? buffer.size() : (left - room + 1) / 2 * 2, 4096, 8 * buffer.size());
  }
}

std::vector<OdbcRow> OdbcStatement::FetchText(std::optional<int64_t> max_rows) {
  const size_t columns = CountColumns();
  std::vector<OdbcRow> rows;
  Buffer buffer;
  while (Fetch()) {
    if (std::ssize(rows) == max_rows) return rows;
    OdbcRow& row = rows.emplace_back();
    for (size_t i = 0; i < columns; ++i) row.push_back(ToUtf8(AsUtf16(GetData(i, SQL_C_WCHAR, buffer).value_or(""))));
  }
  Close();
  return rows;
}

}  // namespace penstock
