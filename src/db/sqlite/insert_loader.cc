#include "db/sqlite/insert_loader.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"
#include "db/sqlite/select.h"
#include "db/sqlite/types.h"

namespace penstock {
namespace {

class InsertLoader final : public RowLoader {
 public:
  InsertLoader(const SqliteDatabase& database, const std::string& table, const std::vector<TargetColumn>& targets)
      : database_(&database),
        targets_(targets),
        step_rows_(std::clamp<size_t>(512 / targets.size(), 1, 64)),
        many_(database, Sql(table, step_rows_)),
        one_(database, Sql(table, 1)),
        spellings_(step_rows_ * targets.size()) {}

  size_t Write(const Batch& batch) override {
    bytes_ = 0;
    size_t row = 0;
    for (; row + step_rows_ <= batch.rows(); row += step_rows_) Insert(many_, batch, row, step_rows_);
    for (; row < batch.rows(); ++row) Insert(one_, batch, row, 1);
    return bytes_;
  }

  int64_t Finish() override { return stored_; }

 private:
  // OR FAIL overrides a table's own ON CONFLICT, which could drop rows, and counts the rows before the one at fault.
  std::string Sql(const std::string& table, size_t rows) const {
    std::vector<std::string> names;
    names.reserve(targets_.size());
    for (const TargetColumn& target : targets_) names.push_back(QuoteSqliteName(target.column.name));
    const std::string values = "(" + Join(std::vector<std::string>(names.size(), "?"), ",") + ")";
    return Formatted("INSERT OR FAIL INTO {} ({}) VALUES {}", table, Join(names, ","),
                     Join(std::vector(rows, values), ","));
  }

  void Insert(SqliteStatement& statement, const Batch& batch, size_t first, size_t rows) {
    int parameter = 0;
    for (size_t row = first; row < first + rows; ++row) {
      for (size_t i = 0; i < targets_.size(); ++i) {
        if (Bind(statement.get(), ++parameter, *batch.columns[i], row, targets_[i]) != SQLITE_OK)
          database_->ThrowLastError();
      }
    }
    try {
      statement.Step();
    } catch (Error& error) {
      if (sqlite3_errcode(database_->get()) == SQLITE_CONSTRAINT)
        error.set_row({.row = sent_ + sqlite3_changes64(database_->get())});
      throw;
    }
    sqlite3_reset(statement.get());
    sent_ += static_cast<int64_t>(rows);
    stored_ += sqlite3_changes64(database_->get());
  }

  int Bind(sqlite3_stmt* statement, int parameter, const Vector& values, size_t row, const TargetColumn& target) {
    const auto text = [&](std::string_view bytes) {
      bytes_ += bytes.size();
      return sqlite3_bind_text64(statement, parameter, bytes.data(), bytes.size(), SQLITE_STATIC, SQLITE_UTF8);
    };
    if (values.valid()[row] == 0) return sqlite3_bind_null(statement, parameter);
    const Type& type = values.type();
    if (type.id == TypeId::kString) return text(values.StringAt(row));
    if (type.id == TypeId::kBinary) {
      const std::string_view bytes = values.StringAt(row);
      bytes_ += bytes.size();
      return sqlite3_bind_blob64(statement, parameter, bytes.data(), bytes.size(), SQLITE_STATIC);
    }
    const bool long_decimal = type.id == TypeId::kDecimal && type.precision > kSqliteExactDigits;
    if (type.is_temporal() || long_decimal || target.code == kSqliteTextAffinity) {
      return text(spellings_[parameter - 1] = values.Format(row));
    }
    bytes_ += values.slot_bytes();
    switch (values.storage()) {
      case Storage::kByte:
        return sqlite3_bind_int(statement, parameter, values.values<uint8_t>()[row]);
      case Storage::kFloat:
        return sqlite3_bind_double(statement, parameter, values.values<float>()[row]);
      case Storage::kDouble:
        return sqlite3_bind_double(statement, parameter, values.values<double>()[row]);
      default:
        break;
    }
    const int64_t integer =
        values.storage() == Storage::kInt32 ? values.values<int32_t>()[row] : values.values<int64_t>()[row];
    if (type.scale == 0) return sqlite3_bind_int64(statement, parameter, integer);
    // Both are exact in a double, so the quotient is the double nearest to the decimal.
    const auto unit = static_cast<double>(static_cast<int64_t>(kPowersOfTen[type.scale]));
    return sqlite3_bind_double(statement, parameter, static_cast<double>(integer) / unit);
  }

  const SqliteDatabase* database_;
  std::vector<TargetColumn> targets_;
  size_t step_rows_;
  SqliteStatement many_;
  SqliteStatement one_;
  std::vector<std::string> spellings_;  // For each parameter, until the step.
  size_t bytes_ = 0;
  int64_t sent_ = 0;
  int64_t stored_ = 0;
};

}  // namespace

std::unique_ptr<RowLoader> StartInserts(const SqliteDatabase& database, const std::string& table,
                                        const std::vector<TargetColumn>& targets) {
  return std::make_unique<InsertLoader>(database, table, targets);
}

}  // namespace penstock
