#include "tsql/types.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// What follows a type's name.
enum class Figures : uint8_t { kNone, kBytes, kCharacters, kPrecisionAndScale, kScale };

struct TsqlMapping {
  std::string_view name;
  TdsType wire;
  TypeId type;
  Figures figures = Figures::kNone;
};

constexpr auto kTsqlMappings = std::to_array<TsqlMapping>({
    {"bit", TdsType::kBit, TypeId::kBoolean},
    {"tinyint", TdsType::kTinyint, TypeId::kInt16},
    {"smallint", TdsType::kSmallint, TypeId::kInt16},
    {"int", TdsType::kInt, TypeId::kInt32},
    {"bigint", TdsType::kBigint, TypeId::kInt64},
    {"real", TdsType::kReal, TypeId::kFloat},
    {"float", TdsType::kFloat, TypeId::kDouble},
    {"decimal", TdsType::kDecimal, TypeId::kDecimal, Figures::kPrecisionAndScale},
    {"numeric", TdsType::kDecimal, TypeId::kDecimal, Figures::kPrecisionAndScale},
    {"money", TdsType::kMoney, TypeId::kDecimal},
    {"smallmoney", TdsType::kSmallmoney, TypeId::kDecimal},
    {"date", TdsType::kDate, TypeId::kDate},
    {"datetime", TdsType::kDatetime, TypeId::kTimestamp},
    {"smalldatetime", TdsType::kSmalldatetime, TypeId::kTimestamp},
    {"datetime2", TdsType::kDatetime2, TypeId::kTimestamp, Figures::kScale},
    {"time", TdsType::kTime, TypeId::kString, Figures::kScale},
    {"datetimeoffset", TdsType::kDatetimeoffset, TypeId::kString, Figures::kScale},
    {"uniqueidentifier", TdsType::kGuid, TypeId::kString},
    {"char", TdsType::kText, TypeId::kString, Figures::kBytes},
    {"varchar", TdsType::kText, TypeId::kString, Figures::kBytes},
    {"nchar", TdsType::kText, TypeId::kString, Figures::kCharacters},
    {"nvarchar", TdsType::kText, TypeId::kString, Figures::kCharacters},
    {"text", TdsType::kText, TypeId::kString},
    {"ntext", TdsType::kText, TypeId::kString},
    {"xml", TdsType::kText, TypeId::kString},
    {"sql_variant", TdsType::kText, TypeId::kString},
    {"binary", TdsType::kBinary, TypeId::kBinary, Figures::kBytes},
    {"varbinary", TdsType::kBinary, TypeId::kBinary, Figures::kBytes},
    {"image", TdsType::kBinary, TypeId::kBinary},
    {"rowversion", TdsType::kBinary, TypeId::kBinary},
    {"hierarchyid", TdsType::kBinary, TypeId::kBinary},
    {"geography", TdsType::kBinary, TypeId::kBinary},
    {"geometry", TdsType::kBinary, TypeId::kBinary},
});

constexpr std::string_view kCollate = " COLLATE ";
constexpr int kLongestBytes = 8000;

const TsqlMapping* FindMapping(std::string_view name) {
  const auto* const found =
      std::ranges::find(kTsqlMappings, name == "timestamp" ? "rowversion" : name, &TsqlMapping::name);
  return found == kTsqlMappings.end() ? nullptr : found;
}

Figures FiguresOf(const TsqlType& type) {
  const TsqlMapping* const mapping = FindMapping(type.name);
  return mapping == nullptr ? Figures::kNone : mapping->figures;
}

bool IsPossible(const TsqlType& type) {
  const Figures figures = FiguresOf(type);
  if (figures == Figures::kScale) return type.scale >= 0 && type.scale <= kTdsSecondDigits;
  if (figures == Figures::kPrecisionAndScale) {
    return type.precision >= 1 && type.precision <= kMaxDecimalDigits && type.scale >= 0 &&
           type.scale <= type.precision;
  }
  if (type.length == TsqlType::kMax) return !type.is_padded();
  return type.length >= 1 && type.length <= kLongestBytes / (figures == Figures::kCharacters ? 2 : 1);
}

// The declaration may come from a file, so it is used only if it is nothing but a type, and one for such values.
std::optional<std::string> Restore(const Column& column, TsqlColumnUse use) {
  const std::string_view declared = column.source_type;
  const size_t collate = std::min(declared.find(kCollate), declared.size());
  const std::string_view collation = declared.substr(std::min(collate + kCollate.size(), declared.size()));
  const std::optional<TsqlType> type = TsqlType::Parse(declared.substr(0, collate));
  // The values of a variant have become text, and should not pass for what they were.
  if (!type || column.cast || type->name == "sql_variant") return std::nullopt;
  const bool finest = type->wire == TdsType::kDatetime2 && type->scale == kTdsSecondDigits;
  if (column.type != type->ours() && !(finest && column.type.id == TypeId::kTimestampNanos)) return std::nullopt;
  if (!std::ranges::all_of(collation, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }))
    return std::nullopt;
  if (type->name == "rowversion") return "binary(8)";  // A new one would take no values.
  const bool large = type->wire >= TdsType::kText && type->length == TsqlType::kMax && type->name != "hierarchyid";
  if (use == TsqlColumnUse::kKey && large) return std::nullopt;
  return type->ToString() + (collation.empty() ? "" : Formatted("{}{}", kCollate, collation));
}

}  // namespace

TsqlType TsqlType::Of(std::string_view name, int bytes, int precision, int scale) {
  const TsqlMapping* const mapping = FindMapping(name);
  if (mapping == nullptr) return {.name = std::string(name)};
  TsqlType type{.name = std::string(mapping->name), .wire = mapping->wire};
  if (mapping->figures == Figures::kBytes) type.length = bytes;
  if (mapping->figures == Figures::kCharacters && bytes != kMax) type.length = bytes / 2;
  if (mapping->figures == Figures::kPrecisionAndScale) type.precision = precision;
  if (mapping->figures >= Figures::kPrecisionAndScale) type.scale = scale;
  return type;
}

std::optional<TsqlType> TsqlType::Parse(std::string_view declaration) {
  const size_t open = std::min(declaration.find('('), declaration.size());
  const TsqlMapping* const mapping = FindMapping(declaration.substr(0, open));
  if (mapping == nullptr) return std::nullopt;
  int first = kMax;
  int second = kMax;
  const char* const end = declaration.data() + declaration.size();
  const char* const comma = std::from_chars(std::min(declaration.data() + open + 1, end), end, first).ptr;
  std::from_chars(std::min(comma + 1, end), end, second);
  TsqlType type = Of(mapping->name, kMax, first, mapping->figures == Figures::kScale ? first : second);
  if (mapping->figures == Figures::kBytes || mapping->figures == Figures::kCharacters) type.length = first;
  // Whatever else the text holds, it will not be spelled the same.
  if (!IsPossible(type) || type.ToString().substr(type.name.size()) != declaration.substr(open)) return std::nullopt;
  return type;
}

std::string TsqlType::ToString() const {
  switch (FiguresOf(*this)) {
    case Figures::kNone:
      return name;
    case Figures::kPrecisionAndScale:
      return Formatted("{}({},{})", name, precision, scale);
    case Figures::kScale:
      return Formatted("{}({})", name, scale);
    default:
      return Formatted("{}({})", name, length == kMax ? "max" : std::to_string(length));
  }
}

bool TsqlType::is_plain() const {
  return wire < TdsType::kText || FiguresOf(*this) != Figures::kNone || name == "rowversion";
}

Type TsqlType::ours() const {
  if (wire == TdsType::kDecimal) return Type::Decimal(precision, scale);
  if (wire == TdsType::kMoney) return Type::Decimal(19, kMoneyScale);
  if (wire == TdsType::kSmallmoney) return Type::Decimal(10, kMoneyScale);
  const TsqlMapping* const mapping = FindMapping(name);
  if (mapping != nullptr) return {mapping->type};
  return {wire == TdsType::kBinary ? TypeId::kBinary : TypeId::kString};
}

Column MapSqlServerColumn(const SqlServerColumn& column, std::string_view database_collation) {
  Column mapped{.name = column.name,
                .type = column.type.ours(),
                .source_type = column.type.ToString(),
                .not_null = !column.nullable};
  // It is the default, and its seventh digit is most often zero.
  if (column.type.wire == TdsType::kDatetime2 && column.type.scale == kTdsSecondDigits) mapped.typing = Typing::kHinted;
  const bool unusual = !EqualsIgnoringCase(column.collation, database_collation) ||
                       !Lower(column.collation).ends_with("_ci_as") ||
                       (column.type.has_code_page() && column.code_page != kWesternCodePage);
  if (!column.collation.empty() && unusual) mapped.source_type += Formatted("{}{}", kCollate, column.collation);
  return mapped;
}

std::string TsqlTypeFor(const Column& column, const std::string& dialect, TsqlColumnUse use) {
  if (std::optional<std::string> own = dialect == kSqlServerDialect ? Restore(column, use) : std::nullopt) return *own;
  // An index takes 900 bytes. Keys that differ only in case or accents must stay apart.
  const bool key = use == TsqlColumnUse::kKey;
  switch (column.type.id) {
    case TypeId::kBoolean:
      return "bit";
    case TypeId::kInt8:
    case TypeId::kInt16:
      return "smallint";
    case TypeId::kInt32:
      return "int";
    case TypeId::kInt64:
      return "bigint";
    case TypeId::kFloat:
      return "real";
    case TypeId::kDouble:
      return "float";
    case TypeId::kDecimal:
      return Formatted("decimal({},{})", column.type.precision, column.type.scale);
    case TypeId::kString:
    case TypeId::kList:
    case TypeId::kMap:
    case TypeId::kStruct:
      return key ? "nvarchar(450) COLLATE Latin1_General_BIN2" : "nvarchar(max)";
    case TypeId::kBinary:
      return key ? "varbinary(900)" : "varbinary(max)";
    case TypeId::kDate:
      return "date";
    case TypeId::kTimestamp:
      return "datetime2(6)";
    case TypeId::kTimestampNanos:
      return "datetime2(7)";
    case TypeId::kTimestampTz:
      return "datetimeoffset(6)";
  }
  std::unreachable();
}

SqlServerColumn TsqlColumnFor(const Column& column, const std::string& dialect) {
  const std::string declared = TsqlTypeFor(column, dialect, TsqlColumnUse::kValue);
  const size_t collate = std::min(declared.find(kCollate), declared.size());
  return {.name = column.name,
          .type = TsqlType::Parse(declared.substr(0, collate)).value(),
          .collation = declared.substr(std::min(collate + kCollate.size(), declared.size())),
          .nullable = !column.not_null};
}

}  // namespace penstock
