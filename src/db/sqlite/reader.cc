#include "db/sqlite/reader.h"

#include <simdutf.h>

#include <cmath>
#include <exception>

#include "core/calendar.h"
#include "core/number.h"

namespace penstock {
namespace {

std::string_view TextOf(sqlite3_value* value) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  if (text == nullptr) throw std::bad_alloc();
  return {text, static_cast<size_t>(sqlite3_value_bytes(value))};
}

// Validates text in the database's byte order. Null for a UTF-8 database.
using Utf16 = bool (*)(const char16_t*, size_t);

// Takes one column's values. What is plainly of the column's type goes straight into its vector, and all else through
// the builder.
class SqliteColumn {
 public:
  SqliteColumn(ColumnBuilder& builder, Utf16 utf16) : builder_(&builder), vector_(builder.direct()), utf16_(utf16) {
    if (vector_ == nullptr) return;
    const Type& type = vector_->type();
    shortcut_ = type.id;
    if (type.id != TypeId::kDecimal) return;
    // Within 15 digits, a double that is nearest to a decimal has that decimal as its shortest spelling.
    limit_ = static_cast<double>(kPowersOfTen[std::min(type.precision, 15)]);
    unit_ = static_cast<double>(kPowersOfTen[type.scale]);
    if (type.scale > 15) shortcut_ = kNoShortcut;
  }

  // Returns the bytes of a string or blob.
  size_t Take(sqlite3_value* value) {
    switch (sqlite3_value_type(value)) {
      case SQLITE_INTEGER:
        TakeInteger(sqlite3_value_int64(value));
        return 0;
      case SQLITE_FLOAT:
        TakeReal(sqlite3_value_double(value));
        return 0;
      case SQLITE_TEXT:
        if (utf16_ == nullptr || IsWellFormed(value)) return TakeText(TextOf(value));
        return TakeBytes(value, sqlite3_value_bytes16(value));
      case SQLITE_BLOB:
        return TakeBytes(value, sqlite3_value_bytes(value));
      default:
        vector_ != nullptr ? vector_->AppendNull() : Convert([] { return Value(); });
        return 0;
    }
  }

 private:
  static constexpr TypeId kNoShortcut = TypeId::kList;

  // SQLite would turn half a surrogate pair into some other character.
  bool IsWellFormed(sqlite3_value* text) const {
    const int bytes = sqlite3_value_bytes16(text);
    return utf16_(static_cast<const char16_t*>(sqlite3_value_blob(text)), bytes / 2);
  }

  // Out of line, so that the loop over the columns stays small.
  template <class Make, class... Parts>
  [[gnu::noinline]] void Convert(Make make, Parts... parts) {
    builder_->Append(make(parts...));
  }

  void TakeInteger(int64_t integer) {
    if (shortcut_ == TypeId::kInt64) return vector_->Append(integer);
    if (shortcut_ == TypeId::kDecimal && TakeDecimal(static_cast<double>(integer))) return;
    if (shortcut_ == TypeId::kBoolean && static_cast<uint64_t>(integer) <= 1) {
      return vector_->Append(static_cast<uint8_t>(integer));
    }
    Convert(Value::Integer, integer);
  }

  void TakeReal(double real) {
    if (shortcut_ == TypeId::kDouble) return vector_->Append(real);
    if (shortcut_ != TypeId::kDecimal || !TakeDecimal(real))
      Convert([](double number) { return Value::Real(number); }, real);
  }

  bool TakeDecimal(double real) {
    const double near = real * unit_ + std::copysign(0.5, real);
    if (!(std::abs(near) < limit_)) return false;
    const auto scaled = static_cast<int64_t>(near);
    if (static_cast<double>(scaled) / unit_ != real) return false;
    if (vector_->storage() == Storage::kInt64) {
      vector_->Append(scaled);
    } else if (vector_->storage() == Storage::kInt32) {
      vector_->Append(static_cast<int32_t>(scaled));
    } else {
      vector_->Append(Int128{scaled});
    }
    return true;
  }

  size_t TakeBytes(sqlite3_value* value, size_t size) {
    Convert(Value::Bytes, std::string_view(static_cast<const char*>(sqlite3_value_blob(value)), size));
    return size;
  }

  size_t TakeText(std::string_view text) {
    if (shortcut_ == TypeId::kString) {
      vector_->AppendString(text);
    } else if (int32_t day = 0; shortcut_ == TypeId::kDate && ParsePlainDate(text, day)) {
      vector_->Append(day);
      return 0;
    } else {
      Convert(Value::Text, text);
    }
    return text.size();
  }

  ColumnBuilder* builder_;
  Vector* vector_;
  Utf16 utf16_;
  TypeId shortcut_ = kNoShortcut;
  double limit_ = 0;
  double unit_ = 1;
};

class SqliteReader final : public Reader {
 public:
  explicit SqliteReader(std::shared_ptr<SqliteDatabase> database) : database_(std::move(database)) {
    const std::string encoding = database_->QueryColumn("PRAGMA encoding").front();
    if (encoding == "UTF-16le") utf16_ = simdutf::validate_utf16le;
    if (encoding == "UTF-16be") utf16_ = simdutf::validate_utf16be;
    const auto finish = [](sqlite3_context*) {};
    if (sqlite3_create_function(database_->get(), kSqliteRowFunction, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, this,
                                nullptr, OnRow, finish) != SQLITE_OK) {
      database_->ThrowLastError();
    }
  }

  void Read(const Split& split, BatchBuilder& out) override {
    out_ = &out;
    BindColumns();
    SqliteStatement statement(*database_, split.statement);
    if (split.statement.starts_with(std::string("SELECT ") + kSqliteRowFunction + '(')) {
      const int status = sqlite3_step(statement.get());
      if (failure_) std::rethrow_exception(failure_);
      if (status != SQLITE_ROW) database_->ThrowLastError();
      return;
    }
    while (statement.Step()) TakeRow([&](int column) { return sqlite3_column_value(statement.get(), column); });
  }

 private:
  [[gnu::noinline]] void BindColumns() {
    columns_.clear();
    for (ColumnBuilder& column : out_->columns()) columns_.emplace_back(column, utf16_);
  }

  template <class ValueAt>
  [[gnu::flatten]] void TakeRow(ValueAt value_at) {
    size_t bytes = 0;
    for (int index = 0; SqliteColumn& column : columns_) bytes += column.Take(value_at(index++));
    if (out_->EndRows(1, bytes)) BindColumns();
  }

  static void OnRow(sqlite3_context* context, int count, sqlite3_value** values) {
    auto* reader = static_cast<SqliteReader*>(sqlite3_user_data(context));
    try {
      if (count != std::ssize(reader->columns_)) throw Error(ErrorKind::kUsage, "that function is penstock's own");
      reader->TakeRow([values](int column) { return values[column]; });
    } catch (...) {
      // No exception may pass through SQLite's frames.
      reader->failure_ = std::current_exception();
      sqlite3_result_error_code(context, SQLITE_ABORT);
    }
  }

  std::shared_ptr<SqliteDatabase> database_;
  Utf16 utf16_ = nullptr;
  BatchBuilder* out_ = nullptr;
  std::vector<SqliteColumn> columns_;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Reader> MakeSqliteReader(std::shared_ptr<SqliteDatabase> database) {
  return std::make_unique<SqliteReader>(std::move(database));
}

}  // namespace penstock
