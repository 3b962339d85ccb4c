#include "db/odbc/reader.h"

#include <algorithm>
#include <limits>

#include "core/formatted.h"
#include "core/text.h"
#include "db/odbc/value_decoder.h"
#include "db/sql.h"

namespace penstock {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20;
constexpr size_t kBlockRows = 1024;
constexpr size_t kLargestSlot = 32'000;
constexpr size_t kGuessedSlot = 512;

// The driver holds all that one FETCH gives, and no row tells how long the next will be. So the server follows a long
// row with fillers in proportion, and any run of so many rows then takes about the same memory, plus one row.
struct CursorPlan {
  std::string sql;
  int64_t fetch_rows = 0;
  bool has_fillers = false;
};

CursorPlan PlanCursor(const OdbcSelect& select, const std::string& sql) {
  constexpr int64_t kFetchBytes = int64_t{4} << 20;
  constexpr int64_t kBytesForEachColumn = 64;  // A short value, and what the driver keeps beside it.
  const int64_t row_bytes = 2048 + kBytesForEachColumn * std::ssize(select.fields);
  std::vector<std::string> names;
  std::vector<std::string> items;
  std::vector<std::string> sizes;
  for (const OdbcField& field : select.fields) {
    const std::string& name = names.emplace_back(Formatted("c{}", names.size() + 1));
    const OdbcKind kind = field.type.kind;
    const bool may_be_long = kind == OdbcKind::kText || kind == OdbcKind::kBinary ||
                             (kind == OdbcKind::kDecimal && field.type.column.typing != Typing::kFirm);
    items.push_back(may_be_long ? Formatted("CASE filler WHEN 0 THEN {} END", name) : name);
    if (may_be_long) sizes.push_back(Fill(select.dialect->measure, name));
  }
  CursorPlan plan{sql, std::max<int64_t>(kFetchBytes / row_bytes, 1), !sizes.empty()};
  if (plan.has_fillers) {
    // More than one fetch of them would gain nothing.
    const std::string fillers = Formatted("LEAST(({}) / {}, {})", Join(sizes, " + "), row_bytes, plan.fetch_rows);
    plan.sql = Fill(select.dialect->with_fillers, Join(items, ", "), Parenthesize(sql), Join(names, ", "), fillers);
  }
  return plan;
}

// Columns of a known, modest length are bound to arrays and fetched a block of rows at a time. A longer one needs
// SQLGetData, which most drivers allow only on one row at a time, and only after the last bound column.
class OdbcFetcher {
 public:
  OdbcFetcher(OdbcConnection& connection, const OdbcSelect& select, bool has_fillers, BatchBuilder& out)
      : select_(&select),
        out_(&out),
        refetches_(connection.dialect().refetches_in_block),
        has_fillers_(has_fillers),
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
    fillers_.resize(statuses_.size());
    if (select.limit) statement_.LimitRows(*select.limit);
  }

  int64_t rows_left() const { return rows_left_; }

  // Returns the rows that it went through, fillers included.
  int64_t Read(const std::string& sql) {
    if (!statement_.Open(sql)) throw Error(ErrorKind::kSource, "the query gave no result");
    if (!std::exchange(bound_, true)) Bind();
    int64_t rows = 0;
    while (statement_.Fetch()) {
      for (size_t row = 0; row < fetched_; ++row, ++rows) {
        if (rows_left_ == 0) return rows;
        if (statuses_.at(row) != SQL_ROW_SUCCESS && statuses_[row] != SQL_ROW_SUCCESS_WITH_INFO)
          throw Error(ErrorKind::kSource, "the ODBC driver could not fetch a row");
        if (fillers_[row] != 0) continue;
        out_->EndRows(1, DecodeRow(row));
        --rows_left_;
      }
    }
    statement_.Close();
    return rows;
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
    bool same = statement_.CountColumns() == columns_.size() + (has_fillers_ ? 1 : 0);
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
    if (has_fillers_)
      statement_.Call(Odbc().BindCol, columns_.size() + 1, SQL_C_SBIGINT, fillers_.data(), sizeof(SQLBIGINT), nullptr);
  }

  size_t DecodeRow(size_t row) {
    size_t bytes = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      ColumnBuilder& builder = out_->columns()[i];
      if (const std::optional<std::string_view> value = ValueAt(i, row)) {
        columns_[i].decoder.Decode(*value, builder, scratch_);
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
      throw Error(ErrorKind::kSource, Formatted("column {} has a value that is longer than the driver said it could be",
                                                select_->fields[index].column.name))
          .WithHint("CAST it to a type of unlimited length in a --query");
    }
    statement_.Call(Odbc().SetPos, row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE);
    return statement_.GetData(index, c_type, long_value_);
  }

  const OdbcSelect* select_;
  BatchBuilder* out_;
  bool refetches_;
  bool has_fillers_;
  bool bound_ = false;
  int64_t rows_left_;
  std::vector<BoundColumn> columns_;
  std::vector<SQLUSMALLINT> statuses_;  // One for each row of a block.
  std::vector<SQLBIGINT> fillers_;      // Likewise: 0, unless the row is one.
  SQLULEN fetched_ = 0;
  Buffer long_value_;
  Buffer scratch_;
  OdbcStatement statement_;
};

}  // namespace

void ReadOdbcRows(OdbcConnection& connection, const OdbcSelect& select, const std::string& sql, BatchBuilder& out) {
  if (select.limit == 0) return;
  const OdbcDialect& dialect = connection.dialect();
  if (dialect.open_cursor.empty()) {
    OdbcFetcher(connection, select, /*has_fillers=*/false, out).Read(sql);
    return;
  }
  const CursorPlan cursor = PlanCursor(select, sql);
  OdbcFetcher fetcher(connection, select, cursor.has_fillers, out);
  connection.Execute(Fill(dialect.open_cursor, cursor.sql));
  while (fetcher.rows_left() > 0) {
    const int64_t wanted = std::min(cursor.fetch_rows, fetcher.rows_left());
    if (fetcher.Read(Fill(dialect.fetch_cursor, wanted)) < wanted) break;
  }
  connection.Execute(dialect.close_cursor);
}

}  // namespace penstock
