#include "db/odbc/types.h"

#include <algorithm>
#include <charconv>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using enum OdbcKind;

constexpr SQLSMALLINT kNameUnits = 1024;

// The numbers in a type's parentheses.
std::vector<int> SizesOf(std::string_view type) {
  std::vector<int> sizes;
  const size_t open = type.find('(');
  if (open == std::string_view::npos || type.ends_with(']')) return sizes;
  for (const std::string& part : SplitList(type.substr(open + 1, type.find(')') - open - 1))) {
    int size = 0;
    if (std::from_chars(part.data(), part.data() + part.size(), size).ec == std::errc()) sizes.push_back(size);
  }
  return sizes;
}

bool HasFraction(OdbcKind kind) { return kind >= kTime; }

void Measure(const OdbcColumn& column, const OdbcDialect& dialect, OdbcType& type) {
  const bool declared = !column.facts.declared.empty();
  const std::vector<int> sizes = SizesOf(column.facts.declared);
  if (HasFraction(type.kind)) {
    if (!sizes.empty()) type.scale = sizes.front();
  } else if (!sizes.empty()) {
    type.length = sizes.front();
    type.scale = sizes.size() > 1 ? sizes[1] : 0;
  } else if (type.kind == kDecimal) {
    const bool unsized = std::cmp_equal(column.size, dialect.unsized_precision) && type.scale == dialect.unsized_scale;
    if (column.size > 0 && !unsized && KindOfSqlType(column.sql_type) == kDecimal) type.length = column.size;
  } else if (type.kind == kText || type.kind == kBinary) {
    constexpr auto kSized =
        std::to_array<SQLSMALLINT>({SQL_CHAR, SQL_VARCHAR, SQL_WCHAR, SQL_WVARCHAR, SQL_BINARY, SQL_VARBINARY});
    if (dialect.firm_lengths && !declared && column.size > 0 && std::ranges::contains(kSized, column.sql_type))
      type.length = column.size;
  }
}

void MapDecimal(const OdbcType& type, Column& column) {
  const auto precision = static_cast<int>(std::min<size_t>(type.length.value_or(0), 10'000));
  const int scale = std::max(type.scale, 0);
  const int digits = std::max(precision - std::min(type.scale, 0), scale);
  if (precision > 0 && digits <= kMaxDecimalDigits) {
    column.type = Type::Decimal(digits, scale);
  } else {
    column.type = Type::Decimal(kMaxDecimalDigits, 0);
    column.typing = Typing::kUnknown;
  }
}

// An unsigned integer takes the next wider type, since most readers have no unsigned ones.
Type PlainType(OdbcKind kind, bool is_unsigned) {
  switch (kind) {
    case kBoolean:
      return {TypeId::kBoolean};
    case kTinyInt:
      return {is_unsigned ? TypeId::kInt16 : TypeId::kInt8};
    case kSmallInt:
      return {is_unsigned ? TypeId::kInt32 : TypeId::kInt16};
    case kInteger:
      return {is_unsigned ? TypeId::kInt64 : TypeId::kInt32};
    case kBigInt:
      return is_unsigned ? Type::Decimal(20, 0) : Type{TypeId::kInt64};
    case kFloat:
      return {TypeId::kFloat};
    case kDouble:
      return {TypeId::kDouble};
    case kBinary:
      return {TypeId::kBinary};
    case kDate:
      return {TypeId::kDate};
    case kTimestamp:
      return {TypeId::kTimestamp};
    case kInstant:
      return {TypeId::kTimestampTz};
    default:
      return {TypeId::kString};
  }
}

std::string SourceType(const OdbcColumn& column, const OdbcType& type) {
  if (!column.facts.declared.empty()) return column.facts.declared;
  // Without its length, the name of a text type may mean one character.
  if (type.kind == kText && !type.length && type.rule == nullptr) return "text";
  if (column.type_name.contains('(') || !type.length) return column.type_name;
  if (type.kind == kDecimal) return Formatted("{}({},{})", column.type_name, *type.length, type.scale);
  return Formatted("{}({})", column.type_name, *type.length);
}

}  // namespace

OdbcColumn DescribeOdbcColumn(OdbcStatement& statement, size_t index) {
  OdbcColumn column;
  std::u16string name(kNameUnits + 1, 0);
  SQLSMALLINT length = 0;
  SQLULEN size = 0;
  SQLSMALLINT scale = 0;
  SQLSMALLINT nullable = 0;
  statement.Call(Odbc().DescribeColW, index + 1, OdbcText(name), kNameUnits, &length, &column.sql_type, &size, &scale,
                 &nullable);
  column.name = ToUtf8UpToNul(name);
  column.size = static_cast<SQLLEN>(size) < 0 ? 0 : size;
  column.scale = scale;
  return column;
}

std::vector<OdbcColumn> DescribeOdbcResult(OdbcStatement& statement) {
  std::vector<OdbcColumn> columns(statement.CountColumns());
  for (SQLUSMALLINT number = 1; OdbcColumn& column : columns) {
    column = DescribeOdbcColumn(statement, number - 1);
    std::u16string text(kNameUnits + 1, 0);
    SQLSMALLINT length = 0;
    statement.Call(Odbc().ColAttributeW, number, SQL_DESC_TYPE_NAME, text.data(), kNameUnits, &length, nullptr);
    column.type_name = ToUtf8UpToNul(text);
    const auto flag = [&](SQLUSMALLINT attribute) {
      SQLLEN value = 0;
      statement.Call(Odbc().ColAttributeW, number, attribute, nullptr, 0, nullptr, &value);
      return value == SQL_TRUE;
    };
    const OdbcKind kind = KindOfSqlType(column.sql_type);
    const bool integer = kind >= kTinyInt && kind <= kBigInt;
    column.is_unsigned = integer && flag(SQL_DESC_UNSIGNED);
    column.facts.counter = integer && flag(SQL_DESC_AUTO_UNIQUE_VALUE);
    ++number;
  }
  return columns;
}

OdbcKind KindOfSqlType(SQLSMALLINT sql_type) {
  switch (sql_type) {
    case SQL_BIT:
      return kBoolean;
    case SQL_TINYINT:
      return kTinyInt;
    case SQL_SMALLINT:
      return kSmallInt;
    case SQL_INTEGER:
      return kInteger;
    case SQL_BIGINT:
      return kBigInt;
    case SQL_REAL:
      return kFloat;
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return kDouble;
    case SQL_NUMERIC:
    case SQL_DECIMAL:
      return kDecimal;
    case SQL_CHAR:
    case SQL_VARCHAR:
    case SQL_LONGVARCHAR:
    case SQL_WCHAR:
    case SQL_WVARCHAR:
    case SQL_WLONGVARCHAR:
    case SQL_GUID:
      return kText;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
      return kBinary;
    case SQL_TYPE_DATE:
      return kDate;
    case SQL_TYPE_TIME:
      return kTime;
    case SQL_TYPE_TIMESTAMP:
      return kTimestamp;
    default:
      return sql_type >= SQL_INTERVAL_YEAR && sql_type <= SQL_INTERVAL_MINUTE_TO_SECOND ? kText : kUnknown;
  }
}

bool NamesZone(std::string_view type) {
  const std::string name = Lower(type);
  return name.ends_with("tz") || name.contains("offset") || (name.contains("zone") && !name.contains("without"));
}

std::string BareTypeName(std::string_view type) {
  std::string name = Lower(type);
  if (const size_t open = name.find('('); open != std::string::npos) name.erase(open, name.find(')', open) - open + 1);
  return std::string(Trim(name));
}

const OdbcTypeRule* FindOdbcRule(std::string_view type, const OdbcDialect& dialect) {
  const std::string name = BareTypeName(type);
  const auto rule = std::ranges::find_if(
      dialect.types, [&](const OdbcTypeRule& each) { return std::ranges::contains(SplitAt(each.names, '|'), name); });
  return rule == dialect.types.end() ? nullptr : &*rule;
}

OdbcType MapOdbcColumn(const OdbcColumn& column, const OdbcDialect& dialect) {
  const OdbcTypeRule* rule = FindOdbcRule(column.facts.declared, dialect);
  if (rule == nullptr) rule = FindOdbcRule(column.type_name, dialect);
  OdbcType type{rule != nullptr ? rule->kind : KindOfSqlType(column.sql_type), rule, std::nullopt, column.scale, {}};
  if (type.kind == kUnknown || (rule == nullptr && HasFraction(type.kind) && NamesZone(column.type_name))) {
    throw Error(ErrorKind::kSource,
                Formatted("column {} is {}, which ODBC cannot carry exactly", column.name, column.type_name))
        .WithHint("leave it out with --columns, or CAST it to text in a --query");
  }
  Measure(column, dialect, type);
  type.column = {.name = column.name,
                 .type = PlainType(type.kind, column.is_unsigned),
                 .source_type = SourceType(column, type),
                 .not_null = column.facts.not_null};
  // Only what is fetched as text can show that it breaks its declaration.
  const bool as_text =
      (type.kind >= kTinyInt && type.kind <= kBigInt) || type.kind == kDecimal || type.column.type.is_temporal();
  if ((as_text && !dialect.firm_types) || (type.kind == kTimestamp && type.scale > 6))
    type.column.typing = Typing::kHinted;
  if (type.kind == kDecimal) MapDecimal(type, type.column);
  return type;
}

}  // namespace penstock
