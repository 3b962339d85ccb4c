#include "db/mysql/value_check.h"

#include <algorithm>
#include <charconv>

#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"
#include "db/mysql/column_type.h"
#include "db/mysql/connection.h"

namespace penstock {
namespace {

// The server would read 007 and +7 as 7.
bool IsPlainNumber(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const bool leading_zero = digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1]);
  return DecimalText::Parse(text) && IsDigit(digits.front()) && !leading_zero;
}

template <class Integer>
bool Spells(std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

// JSON keeps an integer of 64 bits, and any other number as a double. Returns the first that this would change.
std::string_view FindInexactNumber(std::string_view json) {
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') {
      for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\' ? 1 : 0;
    } else if (json[at] == '-' || IsDigit(json[at])) {
      const std::string_view text = json.substr(at, json.find_first_not_of("0123456789+-.eE", at) - at);
      at += text.size() - 1;
      if (Spells<int64_t>(text) || Spells<uint64_t>(text)) continue;
      const std::optional<double> real = ParseReal<double>(text);
      if (real && DecimalText::Parse(text) != DecimalText::Parse(FormatReal(*real))) return text;
    }
  }
  return {};
}

// As the catalog would show it.
std::string WithoutWideCharacters(std::string_view text) {
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool wide = static_cast<unsigned char>(text[at]) >= 0xF0;
    shown += wide ? '?' : text[at];
    at += wide ? 3 : 0;
  }
  return shown;
}

}  // namespace

MysqlValueCheck::MysqlValueCheck(const TargetColumn& target) : column_(target.column) {
  if (target.code == MYSQL_TYPE_YEAR) kind_ = Kind::kYear;
  if (target.code == MYSQL_TYPE_TIME) kind_ = Kind::kTime;
  if (target.code == MYSQL_TYPE_JSON) kind_ = Kind::kJson;
  if (target.takes_spellings) kind_ = Kind::kNumber;
  const std::optional<MysqlColumnType> type = MysqlColumnType::Parse(column_.source_type);
  if (!type || type->members.empty()) return;
  kind_ = type->name == "set" ? Kind::kSet : Kind::kEnum;
  members_.insert_range(type->members);
  hides_members_ = type->hides_members();
}

bool MysqlValueCheck::IsMember(std::string_view text) const {
  return members_.contains(text) || (hides_members_ && members_.contains(WithoutWideCharacters(text)));
}

// 7 would become the year 2007, '700' a TIME of seven minutes, and '7' or 'É' whichever member it suggests.
bool MysqlValueCheck::Fits(const Vector& values, size_t row) const {
  switch (kind_) {
    case Kind::kYear:
      return values.values<int32_t>()[row] == 0 || values.values<int32_t>()[row] > 1900;
    case Kind::kTime:
      return values.StringAt(row).contains(':');
    case Kind::kEnum:
      return IsMember(values.StringAt(row));
    case Kind::kSet: {
      if (values.StringAt(row).empty()) return true;
      const std::vector<std::string> parts = SplitAt(values.StringAt(row), ',');
      return std::ranges::all_of(
          parts, [&](const std::string& part) { return IsMember(part) && std::ranges::count(parts, part) == 1; });
    }
    case Kind::kNumber:
      if (values.type().id == TypeId::kString) return IsPlainNumber(values.StringAt(row));
      return values.type().id != TypeId::kBinary && !values.type().is_temporal();
    default:
      return true;
  }
}

void MysqlValueCheck::Require(const Vector& values, size_t row) const {
  if (!Fits(values, row)) {
    throw Error(ErrorKind::kData, Formatted("column {} holds {}, which is no value of {}", column_.name,
                                            Excerpt(values.Format(row)), column_.source_type))
        .WithHint("mend the value or the column, and run this again");
  }
  const std::string_view number = kind_ == Kind::kJson ? FindInexactNumber(values.StringAt(row)) : "";
  if (number.empty()) return;
  throw Error(ErrorKind::kData,
              Formatted("column {} holds the number {}, which MySQL's json would round", column_.name, Excerpt(number)))
      .WithHint("a column of LONGTEXT keeps it");
}

}  // namespace penstock
