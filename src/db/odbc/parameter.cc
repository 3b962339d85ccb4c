#include "db/odbc/parameter.h"

#include <simdutf.h>

#include <algorithm>
#include <charconv>

#include "core/calendar.h"
#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

using enum OdbcKind;

constexpr size_t kSpellingBytes = 48;  // For any number or time of ours.
constexpr size_t kShortUnits = 2000;   // What every database takes as a parameter that is not a large object.

// SQL Server's datetime has 300 steps to the second, and shows each as the nearest millisecond.
bool IsOnTick(int64_t micros, int64_t ticks_per_minute) {
  constexpr int64_t kMillisPerMinute = 60'000;
  const int64_t millis = (micros - FloorDivide(micros, kMillisPerMinute * 1000) * kMillisPerMinute * 1000) / 1000;
  const int64_t tick = (millis * ticks_per_minute + kMillisPerMinute / 2) / kMillisPerMinute;
  return (tick * kMillisPerMinute + ticks_per_minute / 2) / ticks_per_minute == millis;
}

}  // namespace

OdbcParameter::OdbcParameter(OdbcConnection& connection, std::string table, TargetColumn target, const Type& type)
    : connection_(&connection),
      table_(std::move(table)),
      target_(std::move(target)),
      code_(OdbcTargetCode::Of(target_)),
      dialect_(&connection.dialect()) {
  if (type.id == TypeId::kBinary) c_type_ = SQL_C_BINARY;
  if (type.id == TypeId::kString && code_.kind != kOffsetTimestamp) c_type_ = SQL_C_WCHAR;
  if (code_.kind == kFloat || code_.kind == kDouble) c_type_ = SQL_C_DOUBLE;
}

size_t OdbcParameter::SlotBytes(const Vector& values, size_t row) const {
  if (c_type_ == SQL_C_DOUBLE) return sizeof(double);
  if (c_type_ == SQL_C_CHAR) return kSpellingBytes;
  return (values.StringAt(row).size() + 1) * (c_type_ == SQL_C_WCHAR ? 2 : 1);
}

size_t OdbcParameter::Take(const Vector& values, size_t first, size_t rows, size_t slot_bytes) {
  slot_bytes_ = slot_bytes;
  slots_.Resize(rows * slot_bytes);
  lengths_.assign(rows, SQL_NULL_DATA);
  longest_ = 0;
  size_t bytes = 0;
  for (size_t i = 0; i < rows; ++i) {
    if (values.valid()[first + i] == 0) continue;
    Check(values, first + i);
    char* slot = slots_.data() + i * slot_bytes;
    const size_t length = Write(values, first + i, slot);
    std::fill_n(slot + length, TerminatorBytes(c_type_), 0);  // Some drivers read up to it, whatever the length.
    lengths_[i] = static_cast<SQLLEN>(length);
    longest_ = std::max(longest_, length);
    bytes += length;
  }
  return bytes;
}

size_t OdbcParameter::Write(const Vector& values, size_t row, char* slot) {
  if (c_type_ == SQL_C_DOUBLE) {
    Put(slot, values.storage() == Storage::kFloat ? values.values<float>()[row] : values.values<double>()[row]);
    return sizeof(double);
  }
  if (c_type_ == SQL_C_WCHAR) {
    const std::string_view text = values.StringAt(row);
    return 2 * simdutf::convert_valid_utf8_to_utf16(text.data(), text.size(), reinterpret_cast<char16_t*>(slot));
  }
  if (c_type_ == SQL_C_BINARY) return values.StringAt(row).copy(slot, slot_bytes_);
  if (values.type().is_integer()) {
    const int64_t value =
        values.storage() == Storage::kInt32 ? values.values<int32_t>()[row] : values.values<int64_t>()[row];
    return std::to_chars(slot, slot + kSpellingBytes, value).ptr - slot;
  }
  return Spell(values, row).copy(slot, kSpellingBytes - 1);
}

std::string OdbcParameter::Spell(const Vector& values, size_t row) const {
  if (values.type().id == TypeId::kBoolean) return values.values<uint8_t>()[row] != 0 ? "1" : "0";
  if (code_.kind == kOffsetTimestamp) return SpellWithOffset(values, row);
  std::string text = values.Format(row);
  if (code_.kind < kDate) return text;
  // Databases number the years before 1 in ways of their own, and drivers read only four digits.
  const bool ordinary_year = text[4] == '-' && !text.starts_with("0000");
  if (!ordinary_year && (!dialect_->parses_text || text.starts_with('-') || text.starts_with("0000")))
    Refuse(values, row, "has a year that ODBC cannot carry into");
  return text;
}

std::string OdbcParameter::SpellWithOffset(const Vector& values, size_t row) const {
  std::string text = values.Format(row);
  if (const size_t sign = text.find_last_of("+-"); sign != std::string::npos && sign > 0 && text[sign - 1] == ' ')
    text.erase(sign - 1, 1);
  const std::optional<DateTime> time = ParseDateTime(text);
  if (!time || !time->utc_offset_seconds || *time->utc_offset_seconds % 60 != 0 || time->day < kFirstOrdinaryDay)
    Refuse(values, row, "is not a time with an offset, as is needed for");
  const int minutes = std::abs(*time->utc_offset_seconds) / 60;
  return Formatted("{} {}{:02}:{:02}",
                   FormatTimestampNanos(time->local_micros() * kNanosPerMicro + time->nanos_of_micro),
                   *time->utc_offset_seconds < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

// A server replaces the characters that it lacks without a word, so it is asked about each, once.
bool OdbcParameter::CodePageHas(std::string_view text) {
  for (size_t at = 0, size = 0; at < text.size(); at += size) {
    size = std::max(std::countl_one(static_cast<uint8_t>(text[at])), 1);
    const std::string_view character = text.substr(at, size);
    if (size == 1 || kept_characters_.contains(character)) continue;
    const std::string query = Fill(dialect_->keeps_character, table_, connection_->QuoteName(target_.column.name),
                                   connection_->QuoteText(character));
    if (connection_->Query(query).empty()) return false;
    kept_characters_.emplace(character);
  }
  return true;
}

void OdbcParameter::Check(const Vector& values, size_t row) {
  if (values.storage() == Storage::kBytes) {
    const std::string_view bytes = values.StringAt(row);
    if (dialect_->empty_is_null && bytes.empty()) Refuse(values, row, "would become NULL in");
    if (code_.has_code_page && !CodePageHas(bytes)) Refuse(values, row, "could lose characters in the code page of");
  } else if (code_.ticks_per_minute > 0 && values.type().id == TypeId::kTimestamp &&
             !IsOnTick(values.values<int64_t>()[row], code_.ticks_per_minute)) {
    Refuse(values, row, "would be rounded by");
  }
}

void OdbcParameter::Refuse(const Vector& values, size_t row, std::string_view why) const {
  Error error(ErrorKind::kData, Formatted("column {} holds {}, which {} {}", target_.column.name,
                                          Excerpt(values.Format(row)), why, target_.column.source_type));
  error.set_row({.row = static_cast<int64_t>(row)});
  throw std::move(error).WithHint("mend the value or change the column's type, and run this again");
}

void OdbcParameter::Bind(OdbcStatement& statement, SQLUSMALLINT number, size_t skipped) {
  SQLSMALLINT sql_type = SQL_VARCHAR;
  size_t size = kSpellingBytes;
  SQLSMALLINT scale = 0;
  if (c_type_ == SQL_C_DOUBLE) {
    sql_type = SQL_DOUBLE;
    size = 15;
  } else if (c_type_ != SQL_C_CHAR) {
    // One size for all short values, since a driver prepares the statement again when it changes.
    const bool text = c_type_ == SQL_C_WCHAR;
    size = std::max(longest_ / (text ? 2 : 1), kShortUnits);
    sql_type =
        size == kShortUnits ? (text ? SQL_WVARCHAR : SQL_VARBINARY) : (text ? SQL_WLONGVARCHAR : SQL_LONGVARBINARY);
  } else if (!dialect_->parses_text) {
    // The driver converts it.
    sql_type = code_.sql_type;
    scale = code_.scale;
    const int precision = target_.column.type.precision;
    if (code_.kind == kDecimal) size = precision > 0 ? precision : kMaxDecimalDigits;
    if (code_.kind == kTimestamp) size = std::string_view("2020-01-02 03:04:05").size() + (scale > 0 ? scale + 1 : 0);
  }
  statement.Call(Odbc().BindParameter, number, SQL_PARAM_INPUT, c_type_, sql_type, size, scale,
                 slots_.data() + skipped * slot_bytes_, static_cast<SQLLEN>(slot_bytes_), lengths_.data() + skipped);
}

}  // namespace penstock
