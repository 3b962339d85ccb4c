#include "db/odbc/reader.h"

#include <algorithm>
#include <format>
#include <limits>

#include "db/odbc/value_decoder.h"

namespace penstock {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20;
constexpr size_t kBlockRows = 1024;
constexpr size_t kLargestSlot = 32'000;
constexpr size_t kGuessedSlot = 512;

// Columns of a known, modest length are bound to arrays and fetched a block of rows at a time. A longer one needs
// SQLGetData, which most drivers allow only on one row at a time, and only after the last bound column.
class OdbcFetcher {
 public:
  OdbcFetcher(OdbcConnection& connection, const OdbcSelect& select, BatchBuilder& out)
      : select_(&select),
        out_(&out),
        refetches_(connection.dialect().refetches_in_block),
        rows_left_(select.limit.value_or(std::numeric_limits<int64_t>::max())),
        statement_(connection) {
    size_t row_bytes = 0;
    bool binds = true;
    for (const OdbcField& field : select.fields) {
      BoundColumn& column = columns_.emplace_back(OdbcValueDecoder(field, connection.dialect()));
      const size_t most = column.decoder.max_bytes();
      const bool bounded = most > 0 && most <= (refetches_ ? kGuessedSlot : kLargestSlot);
      binds &= bounded || refetches_;
      if (binds) column.slot_bytes = (bounded ? most : kGuessedSlot) + TerminatorBytes(column.decoder.c_type());
      row_bytes += column.slot_bytes + sizeof(SQLLEN);
    }
    statuses_.resize(binds ? std::clamp<size_t>(kBlockBytes / row_bytes, 1, kBlockRows) : 1);
    if (select.limit) statement_.LimitRows(*select.limit);
  }

  int64_t rows_left() const { return rows_left_; }

  struct Amount {
    int64_t rows = 0;
    size_t bytes = 0;
  };

  Amount Read(const std::string& sql) {
    if (!statement_.Open(sql)) throw Error(ErrorKind::kSource, "the query gave no result");
    if (!std::exchange(bound_, true)) Bind();
    Amount amount;
    while (statement_.Fetch()) {
      for (size_t row = 0; row < fetched_; ++row, ++amount.rows, --rows_left_) {
        if (rows_left_ == 0) return amount;
        const size_t bytes = DecodeRow(row);
        out_->EndRows(1, bytes);
        amount.bytes += bytes;
      }
    }
    statement_.Close();
    return amount;
  }

 private:
  struct BoundColumn {
    OdbcValueDecoder decoder;
    size_t slot_bytes = 0;  // 0 if it is not bound.
    Buffer slots{};
    std::vector<SQLLEN> lengths{};
  };

  // The columns were described before the transaction began. A driver would convert others without a word.
  void CheckTypes() {
    bool same = statement_.CountColumns() == columns_.size();
    for (size_t i = 0; same && i < columns_.size(); ++i) {
      const OdbcField& field = select_->fields[i];
      same = field.type.is_converted() ||
             KindOfSqlType(DescribeOdbcColumn(statement_, i).sql_type) == KindOfSqlType(field.column.sql_type);
    }
    if (!same)
      throw Error(ErrorKind::kSource, "the columns changed after they were described").WithHint("run this again");
  }

  void Bind() {
    CheckTypes();
    statement_.Set(SQL_ATTR_ROW_ARRAY_SIZE, OdbcValue(statuses_.size()));
    statement_.Set(SQL_ATTR_ROW_STATUS_PTR, statuses_.data());
    statement_.Set(SQL_ATTR_ROWS_FETCHED_PTR, &fetched_);
    for (SQLUSMALLINT number = 1; BoundColumn& column : columns_) {
      if (column.slot_bytes == 0) break;
      column.lengths.resize(statuses_.size());
      statement_.Call(Odbc().BindCol, number++, column.decoder.c_type(),
                      column.slots.Extend(statuses_.size() * column.slot_bytes), static_cast<SQLLEN>(column.slot_bytes),
                      column.lengths.data());
    }
  }

  size_t DecodeRow(size_t row) {
    if (statuses_.at(row) != SQL_ROW_SUCCESS && statuses_[row] != SQL_ROW_SUCCESS_WITH_INFO)
      throw Error(ErrorKind::kSource, "the ODBC driver could not fetch a row");
    size_t bytes = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      ColumnBuilder& builder = out_->columns()[i];
      if (const std::optional<std::string_view> value = ValueAt(i, row)) {
        columns_[i].decoder.Decode(*value, builder);
        bytes += value->size();
      } else {
        builder.Append({});
      }
    }
    return bytes;
  }

  std::optional<std::string_view> ValueAt(size_t index, size_t row) {
    const BoundColumn& column = columns_[index];
    const SQLSMALLINT c_type = column.decoder.c_type();
    const size_t fixed = column.decoder.fixed_bytes();
    if (column.slot_bytes == 0) {
      const std::optional<std::string_view> value = statement_.GetData(index, c_type, long_value_);
      return value && fixed > 0 ? std::string_view(value->data(), fixed) : value;
    }
    const SQLLEN length = column.lengths[row];
    const char* slot = column.slots.data() + row * column.slot_bytes;
    if (length == SQL_NULL_DATA) return std::nullopt;
    if (fixed > 0) return std::string_view(slot, fixed);
    if (length >= 0 && length + TerminatorBytes(c_type) <= column.slot_bytes) return std::string_view(slot, length);
    if (!refetches_) {
      throw Error(ErrorKind::kSource,
                  std::format("column {} has a value that is longer than the driver said it could be",
                              select_->fields[index].column.name))
          .WithHint("CAST it to a type of unlimited length in a --query");
    }
    statement_.Call(Odbc().SetPos, row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE);
    return statement_.GetData(index, c_type, long_value_);
  }

  const OdbcSelect* select_;
  BatchBuilder* out_;
  bool refetches_;
  bool bound_ = false;
  int64_t rows_left_;
  std::vector<BoundColumn> columns_;
  std::vector<SQLUSMALLINT> statuses_;  // One for each row of a block.
  SQLULEN fetched_ = 0;
  Buffer long_value_;
  OdbcStatement statement_;
};

}  // namespace

void ReadOdbcRows(OdbcConnection& connection, const OdbcSelect& select, const std::string& sql, BatchBuilder& out) {
  if (select.limit == 0) return;
  const OdbcDialect& dialect = connection.dialect();
  OdbcFetcher fetcher(connection, select, out);
  if (dialect.open_cursor.empty()) {
    fetcher.Read(sql);
    return;
  }
  // The driver holds all that one FETCH gives, so each asks for as many rows as the last one's suggest will fit.
  constexpr int64_t kFetchBytes = int64_t{4} << 20;
  constexpr int64_t kFetchRows = 4096;
  connection.Execute(Fill(dialect.open_cursor, sql));
  for (int64_t wanted = 1; fetcher.rows_left() > 0;) {
    const auto [rows, bytes] = fetcher.Read(Fill(dialect.fetch_cursor, std::min(wanted, fetcher.rows_left())));
    if (rows < wanted) break;
    wanted =
        std::clamp<int64_t>(kFetchBytes * rows / static_cast<int64_t>(bytes + 1), 1, std::min(4 * rows, kFetchRows));
  }
  connection.Execute(dialect.close_cursor);
}

}  // namespace penstock
