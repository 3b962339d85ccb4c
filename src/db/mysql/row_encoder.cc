#include "db/mysql/row_encoder.h"

#include <algorithm>
#include <charconv>

#include "core/calendar.h"
#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"
#include "db/mysql/connection.h"
#include "db/mysql/odd_dates.h"

namespace penstock {
namespace {

// Bytes travel in hexadecimal, since the rest of a line is UTF-8. Bits would be taken for the bytes of their digits.
std::string Decoded(const TargetColumn& target, const std::string& sql) {
  if (target.code == MYSQL_TYPE_BIT) return Formatted("CAST({} AS UNSIGNED)", sql);
  return target.column.type.id == TypeId::kBinary ? Formatted("UNHEX({})", sql) : sql;
}

void AppendEscaped(std::string_view text, std::string& out) {
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' && text[at] != '\t' && text[at] != '\n') continue;
    out.append(text.substr(start, at - start)).append(text[at] == '\\' ? "\\\\" : (text[at] == '\t' ? "\\t" : "\\n"));
    start = at + 1;
  }
  out.append(text.substr(start));
}

template <class T>
void AppendNumber(T value, std::string& out) {
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

// Returns false unless the value is one of MySQL's own odd dates.
bool AppendOddDate(const Vector& values, size_t row, const TargetColumn& target, std::string& out) {
  const TypeId type = values.type().id;
  if (type != TypeId::kDate && type != TypeId::kTimestamp && type != TypeId::kTimestampTz) return false;
  const int64_t number = type == TypeId::kDate ? values.values<int32_t>()[row] : values.values<int64_t>()[row];
  if (number >= 0 || target.loaded_from != "mysql") return false;
  const auto day = type == TypeId::kDate ? number : static_cast<int64_t>(FloorDivide(number, kMicrosPerDay));
  const std::string date = SpellOddDay(day);
  if (date.empty()) return false;
  out += date;
  if (type != TypeId::kDate) out += FormatTimestamp(number - day * kMicrosPerDay).substr(date.size());
  return true;
}

// For every type but text. None of it needs escaping.
void AppendPlain(const Vector& values, size_t row, const TargetColumn& target, std::string& out) {
  if (AppendOddDate(values, row, target, out)) return;
  switch (values.type().id) {
    case TypeId::kBoolean:
      return AppendNumber(int{values.values<uint8_t>()[row]}, out);
    case TypeId::kInt8:
    case TypeId::kInt16:
    case TypeId::kInt32:
      return AppendNumber(values.values<int32_t>()[row], out);
    case TypeId::kInt64:
      return AppendNumber(values.values<int64_t>()[row], out);
    case TypeId::kFloat:
      // The server reads a double first, and a float's own shortest spelling could round twice.
      return AppendNumber(double{values.values<float>()[row]}, out);
    case TypeId::kDouble:
      return AppendNumber(values.values<double>()[row], out);
    case TypeId::kBinary:
      out += ToHex(values.StringAt(row));
      return;
    case TypeId::kTimestampTz:
      out += FormatTimestamp(values.values<int64_t>()[row]);  // The session is in UTC.
      return;
    default:
      out += values.Format(row);
  }
}

}  // namespace

MysqlRowEncoder::MysqlRowEncoder(MysqlRoute route, const std::string& table, std::vector<TargetColumn> targets)
    : route_(route), targets_(std::move(targets)) {
  std::vector<std::string> names;
  std::vector<std::string> assignments;
  for (const TargetColumn& target : targets_) {
    checks_.emplace_back(target);
    const std::string variable = Formatted("@v{}", names.size());
    names.push_back(QuoteMysqlName(target.column.name));
    if (route == MysqlRoute::kInsert || Decoded(target, variable) == variable) continue;
    assignments.push_back(Formatted("{} = {}", names.back(), Decoded(target, variable)));
    names.back() = variable;
  }
  statement_ = route == MysqlRoute::kInsert
                   ? Formatted("INSERT INTO {} ({}) VALUES ", table, Join(names, ", "))
                   : Formatted("LOAD DATA LOCAL INFILE 'penstock' INTO TABLE {} CHARACTER SET utf8mb4 ({}){}{}", table,
                               Join(names, ", "), assignments.empty() ? "" : " SET ", Join(assignments, ", "));
}

void MysqlRowEncoder::Append(const Batch& batch, size_t row, std::string& out) const {
  const bool insert = route_ == MysqlRoute::kInsert;
  if (insert) out += '(';
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (i > 0) out += insert ? ',' : '\t';
    if (batch.columns[i]->valid()[row] == 0) {
      out += insert ? "NULL" : "\\N";
    } else {
      if (checks_[i].needed()) checks_[i].Require(*batch.columns[i], row);
      AppendValue(*batch.columns[i], row, targets_[i], out);
    }
  }
  out += insert ? ")," : "\n";
}

void MysqlRowEncoder::AppendValue(const Vector& values, size_t row, const TargetColumn& target,
                                  std::string& out) const {
  // As text, the year 0 needs all four digits.
  const bool year_zero = target.code == MYSQL_TYPE_YEAR && values.values<int32_t>()[row] == 0;
  const bool text = values.type().id == TypeId::kString;
  if (route_ == MysqlRoute::kLoadData) {
    if (year_zero) out += "000";
    return text ? AppendEscaped(values.StringAt(row), out) : AppendPlain(values, row, target, out);
  }
  std::string literal = year_zero ? "'000" : "'";
  if (!text) AppendPlain(values, row, target, literal);
  out += Decoded(target, text ? QuoteMysqlLiteral(values.StringAt(row)) : literal + '\'');
}

}  // namespace penstock
