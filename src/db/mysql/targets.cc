#include "db/mysql/targets.h"

#include <algorithm>
#include <format>
#include <map>

#include "core/text.h"

namespace penstock {
namespace {

// TIMESTAMP ends in 2038, so instants go into a DATETIME with this comment.
constexpr std::string_view kInstantComment = "penstock: UTC";

enum class Family : uint8_t { kNumber, kTime, kText, kBytes };

Family FamilyOf(const Type& type) {
  if (type.id == TypeId::kString) return Family::kText;
  if (type.id == TypeId::kBinary) return Family::kBytes;
  return type.is_temporal() ? Family::kTime : Family::kNumber;
}

std::string_view NameOf(std::string_view declared) { return declared.substr(0, declared.find_first_of("( ")); }

// Whether all that follows a type's name is numbers or strings in one pair of parentheses, and the usual attributes.
bool HasPlainArguments(std::string_view rest) {
  for (const std::string_view attribute : {" zerofill", " unsigned"}) {
    if (rest.ends_with(attribute)) rest.remove_suffix(attribute.size());
  }
  if (rest.empty()) return true;
  if (!rest.starts_with('(') || !rest.ends_with(')') || rest.contains('\\')) return false;
  bool quoted = false;
  for (const char c : rest.substr(1, rest.size() - 2)) {
    quoted ^= c == '\'';
    if (!quoted && c != '\'' && c != ',' && !IsDigit(c)) return false;
  }
  return !quoted;
}

// The declaration may come from a file, so it is used only if it is nothing but a type, and one for such values.
bool CanRestore(const Column& column) {
  static const std::map<Family, std::vector<std::string>> kNames = {
      {Family::kNumber, SplitAt("tinyint smallint mediumint int bigint bit year float double decimal", ' ')},
      {Family::kTime, SplitAt("date datetime timestamp", ' ')},
      {Family::kText, SplitAt("char varchar tinytext text mediumtext longtext enum set json time decimal", ' ')},
      {Family::kBytes, SplitAt("binary varbinary tinyblob blob mediumblob longblob geometry point linestring polygon "
                               "multipoint multilinestring multipolygon",
                               ' ')}};
  const std::string_view name = NameOf(column.source_type);
  return !column.cast && column.type.id != TypeId::kTimestampNanos &&
         std::ranges::contains(kNames.at(FamilyOf(column.type)), name) &&
         HasPlainArguments(std::string_view(column.source_type).substr(name.size()));
}

std::string PlainType(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return "bit(1)";
    case TypeId::kDecimal:
      // MySQL keeps at most 30 places. A value that needs more is refused.
      return std::format("decimal({},{})", type.precision, std::min(type.scale, 30));
    case TypeId::kString:
      return "longtext";
    case TypeId::kBinary:
      return "longblob";
    case TypeId::kTimestamp:
      return "datetime(6)";
    case TypeId::kTimestampNanos:
      return "varchar(32)";  // Its own times end at the microsecond.
    case TypeId::kTimestampTz:
      return std::format("datetime(6) COMMENT '{}'", kInstantComment);
    default:
      return type.ToString();
  }
}

}  // namespace

TargetTable MapMysqlTarget(const MysqlSelect& select) {
  TargetTable table{.columns = {}, .key = select.table->key};
  for (size_t i = 0; i < select.fields.size(); ++i) {
    const MysqlField& field = select.fields[i];
    const MysqlColumn& declared = select.table->columns[i];
    TargetColumn target{.column = select.schema.columns[i],
                        .has_default = declared.has_default,
                        .generated = declared.generated,
                        .code = field.type};
    Column& column = target.column;
    // A decimal that is wider than ours takes numbers and their text alike.
    if (column.typing != Typing::kFirm) column.typing = Typing::kUnknown;
    if (field.type == MYSQL_TYPE_DATETIME && declared.comment == kInstantComment) column.type = {TypeId::kTimestampTz};
    // The server rounds these without a warning. A real has a scale only if it is declared with one.
    const bool real = field.type == MYSQL_TYPE_FLOAT || field.type == MYSQL_TYPE_DOUBLE;
    const bool clock =
        field.type == MYSQL_TYPE_DATETIME || field.type == MYSQL_TYPE_TIMESTAMP || field.type == MYSQL_TYPE_TIME;
    if (clock || (real && declared.type.contains(','))) target.limits.fraction_digits = field.decimals;
    target.limits.refuses_nan = real;
    table.columns.push_back(std::move(target));
  }
  return table;
}

void RequireMysqlScalar(const std::string& name, const Type& type) {
  if (!type.is_list()) return;
  throw Error(ErrorKind::kData, std::format("column {} is an array, which MySQL has no type for", name))
      .WithHint(std::format("leave it out with --columns, or keep it as text with --cast {}=string", name));
}

std::string MysqlTypeFor(const Column& column, const std::string& dialect, MysqlColumnUse use) {
  RequireMysqlScalar(column.name, column.type);
  std::string type = dialect == "mysql" && CanRestore(column) ? column.source_type : PlainType(column.type);
  // An index takes no column of unlimited length.
  if (use == MysqlColumnUse::kKey && type.ends_with("text")) type = "varchar(255)";
  if (use == MysqlColumnUse::kKey && type.ends_with("blob")) type = "varbinary(255)";
  const std::string_view name = NameOf(type);
  if (!name.ends_with("char") && !name.ends_with("text") && name != "enum" && name != "set") return type;
  // Keys that differ only in case or accents must stay apart.
  return type + (use == MysqlColumnUse::kKey ? " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin" : " CHARACTER SET utf8mb4");
}

}  // namespace penstock
