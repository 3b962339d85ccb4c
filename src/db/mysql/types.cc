#include "db/mysql/types.h"

#include <algorithm>
#include <array>

#include "core/formatted.h"

namespace penstock {
namespace {

struct MysqlMapping {
  enum_field_types wire;
  std::string_view name;
  TypeId type;
  TypeId if_unsigned = type;  // The next wider type, since most readers have no unsigned ones.
};

constexpr int kUnsignedBigintDigits = 20;

// Every other type is a string, or binary if its character set is.
constexpr auto kMysqlMappings = std::to_array<MysqlMapping>({
    {MYSQL_TYPE_TINY, "tinyint", TypeId::kInt8, TypeId::kInt16},
    {MYSQL_TYPE_SHORT, "smallint", TypeId::kInt16, TypeId::kInt32},
    {MYSQL_TYPE_INT24, "mediumint", TypeId::kInt32},
    {MYSQL_TYPE_LONG, "int", TypeId::kInt32, TypeId::kInt64},
    {MYSQL_TYPE_LONGLONG, "bigint", TypeId::kInt64, TypeId::kDecimal},
    {MYSQL_TYPE_YEAR, "year", TypeId::kInt16},
    {MYSQL_TYPE_FLOAT, "float", TypeId::kFloat},
    {MYSQL_TYPE_DOUBLE, "double", TypeId::kDouble},
    {MYSQL_TYPE_DATE, "date", TypeId::kDate},
    {MYSQL_TYPE_DATETIME, "datetime", TypeId::kTimestamp},
    {MYSQL_TYPE_TIMESTAMP, "timestamp", TypeId::kTimestampTz},
    {MYSQL_TYPE_TIME, "time", TypeId::kString},
    {MYSQL_TYPE_JSON, "json", TypeId::kString},
    {MYSQL_TYPE_NULL, "longtext", TypeId::kString},
    {MYSQL_TYPE_GEOMETRY, "geometry", TypeId::kBinary},
});

// The field's length counts the point and the sign too.
void MapDecimal(const MysqlField& field, Column& column) {
  const auto scale = static_cast<int>(field.decimals);
  const int digits =
      std::max({static_cast<int>(field.length) - (scale > 0 ? 1 : 0) - (field.is_unsigned() ? 0 : 1), scale, 1});
  column.source_type = Formatted("decimal({},{})", digits, scale);
  column.type = Type::Decimal(std::min(digits, kMaxDecimalDigits), std::min(scale, kMaxDecimalDigits));
  // Such a declaration is most often just generous, so the values get their chance to fit a decimal.
  if (digits > kMaxDecimalDigits) column.typing = Typing::kHinted;
}

Type BitsType(uint64_t bits) {
  if (bits >= 64) return Type::Decimal(kUnsignedBigintDigits, 0);
  return {bits == 1 ? TypeId::kBoolean : (bits < 32 ? TypeId::kInt32 : TypeId::kInt64)};
}

}  // namespace

Column MapMysqlField(const MysqlField& field) {
  Column column{.name = field.name, .type = {}};
  const auto* const mapping = std::ranges::find(kMysqlMappings, field.type, &MysqlMapping::wire);
  if (mapping != kMysqlMappings.end()) {
    const TypeId id = field.is_unsigned() ? mapping->if_unsigned : mapping->type;
    column.type = id == TypeId::kDecimal ? Type::Decimal(kUnsignedBigintDigits, 0) : Type{id};
    column.source_type = mapping->name;
    if (id != mapping->type) column.source_type += " unsigned";
    const bool has_fraction = (column.type.is_temporal() || field.type == MYSQL_TYPE_TIME) && field.decimals > 0;
    if (has_fraction) column.source_type += Formatted("({})", std::min(field.decimals, 6U));
  } else if (field.type == MYSQL_TYPE_NEWDECIMAL) {
    MapDecimal(field, column);
  } else if (field.type == MYSQL_TYPE_BIT) {
    column.type = BitsType(field.length);
    column.source_type = Formatted("bit({})", field.length);
  } else {
    column.type = {field.binary ? TypeId::kBinary : TypeId::kString};
    column.source_type = !field.type_name.empty() ? field.type_name : (field.binary ? "longblob" : "longtext");
  }
  return column;
}

std::optional<enum_field_types> MysqlWireOf(std::string_view name) {
  const auto* const mapping = std::ranges::find(kMysqlMappings, name, &MysqlMapping::name);
  return mapping == kMysqlMappings.end() ? std::nullopt : std::optional(mapping->wire);
}

std::string SelectExactly(const std::string& sql, const MysqlField& field, std::string_view charset) {
  // Bits come as bytes from a column but as digits from some expressions, and the field does not say which.
  if (field.type == MYSQL_TYPE_BIT) return Formatted("CAST({} AS UNSIGNED)", sql);
  if (charset.empty() || charset.starts_with("utf") || charset == "latin1" || charset == "binary") return sql;
  // Other sets have codes with no place in Unicode, for which the server would send a question mark. Such a value
  // comes as its own bytes instead.
  return Formatted(
      "IF(CHAR_LENGTH(REPLACE({1}, '?', '')) = CHAR_LENGTH(REPLACE({0}, '?', '')), CAST({1} AS BINARY), "
      "CAST({0} AS BINARY))",
      sql, Formatted("CONVERT({} USING utf8mb4)", sql));
}

}  // namespace penstock
