#include "db/mysql/declaration.h"

#include <algorithm>
#include <map>

#include "core/text.h"
#include "db/mysql/column_type.h"
#include "db/mysql/new_columns.h"
#include "db/mysql/types.h"

namespace penstock {
namespace {

// The type under the name that the catalog has for it, and what its last words say.
struct Normal {
  Declaration type;
  bool is_unsigned = false;
  bool zerofill = false;
};

Normal Normalise(const Declaration& declaration) {
  static const std::map<std::string, std::string> kSynonyms = {{"integer", "int"},
                                                               {"int1", "tinyint"},
                                                               {"int2", "smallint"},
                                                               {"int3", "mediumint"},
                                                               {"middleint", "mediumint"},
                                                               {"int4", "int"},
                                                               {"int8", "bigint"},
                                                               {"serial", "bigint"},
                                                               {"bool", "tinyint"},
                                                               {"boolean", "tinyint"},
                                                               {"dec", "decimal"},
                                                               {"numeric", "decimal"},
                                                               {"fixed", "decimal"},
                                                               {"real", "double"},
                                                               {"float4", "float"},
                                                               {"float8", "double"},
                                                               {"double precision", "double"},
                                                               {"character", "char"},
                                                               {"nchar", "char"},
                                                               {"national char", "char"},
                                                               {"national character", "char"},
                                                               {"nvarchar", "varchar"},
                                                               {"char varying", "varchar"},
                                                               {"character varying", "varchar"},
                                                               {"national varchar", "varchar"},
                                                               {"national character varying", "varchar"},
                                                               {"long", "mediumtext"},
                                                               {"long varchar", "mediumtext"},
                                                               {"long varbinary", "mediumblob"}};
  Normal normal{declaration};
  std::vector<std::string> words = SplitAt(declaration.name, ' ');
  normal.zerofill = std::erase(words, "zerofill") > 0;
  normal.is_unsigned = std::erase(words, "unsigned") > 0 || normal.zerofill || declaration.name == "serial";
  std::erase(words, "signed");
  std::string& name = normal.type.name = Join(words, " ");
  if (name == "bool" || name == "boolean") normal.type.arguments = {"1"};
  if (const auto synonym = kSynonyms.find(name); synonym != kSynonyms.end()) name = synonym->second;
  if (Lower(declaration.character_set) == "binary" || Lower(declaration.collation) == "binary") {
    if (name.ends_with("char")) name.replace(name.size() - 4, 4, "binary");
    if (name.ends_with("text")) name.replace(name.size() - 4, 4, "blob");
  }
  // With one figure it is a number of bits, and only chooses the type.
  if (name == "float" && declaration.arguments.size() == 1) {
    if (declaration.Figure(0, 0, 0, 53) > 24) name = "double";
    normal.type.arguments.clear();
  }
  return normal;
}

// Empty if it is left to the server, as that of utf8mb4 is.
std::string CollationOf(const Declaration& type) {
  const std::string charset = Lower(type.character_set);
  if (!type.collation.empty()) return Lower(type.collation);
  if (charset == "latin1") return "latin1_swedish_ci";
  return IsAmong(charset, "ascii utf8 utf8mb3 ucs2 utf16 utf32 latin2 cp1250 cp1251") ? charset + "_general_ci" : "";
}

// Checks the arguments, gives them the catalog's form, and describes the type as a result would.
std::optional<MysqlField> ToField(Declaration& type) {
  const std::string& name = type.name;
  const bool shape = IsAmong(name,
                             "point linestring polygon multipoint multilinestring multipolygon geomcollection "
                             "geometrycollection");
  const std::optional<enum_field_types> wire = MysqlWireOf(shape ? "geometry" : name);
  MysqlField field{"", wire.value_or(MYSQL_TYPE_STRING), 0, 0, 0, false, ""};
  size_t figures = 1;
  if (name == "decimal") {
    figures = 2;
    const int precision = type.Figure(0, 10, 1, 65);
    const int scale = type.Figure(1, 0, 0, std::min(precision, kMaxDecimalDigits));
    field.type = MYSQL_TYPE_NEWDECIMAL;
    field.decimals = scale;
    field.length = precision + (scale > 0 ? 2 : 1);  // The point and the sign.
    type.AllowArguments(figures);
    type.arguments = {std::to_string(precision), std::to_string(scale)};
  } else if (name == "bit") {
    field.type = MYSQL_TYPE_BIT;
    field.length = type.Figure(0, 1, 1, 64);
  } else if (IsAmong(name, "datetime timestamp time")) {
    type.AllowArguments(figures);
    if (type.Figure(0, 0, 0, 6) == 0) type.arguments.clear();
  } else if (name == "enum" || name == "set") {
    const auto quoted = [](const std::string& member) { return member.starts_with('\''); };
    if (type.arguments.empty() || !std::ranges::all_of(type.arguments, quoted)) throw type.Expected("strings");
    return field;
  } else if (IsAmong(name, "float double")) {
    figures = 2;
  } else if (shape || IsAmong(name, "date json geometry uuid inet4 inet6")) {
    figures = 0;
  } else if (IsAmong(name, "binary varbinary tinyblob blob mediumblob longblob vector")) {
    field.binary = true;
  } else if (!wire && !IsAmong(name, "char varchar tinytext text mediumtext longtext")) {
    return std::nullopt;
  }
  type.AllowArguments(figures);
  for (size_t i = 0; i < type.arguments.size(); ++i) type.Figure(i, 0, 0, std::numeric_limits<int>::max());
  if (type.arguments.empty() && name.starts_with("var")) throw type.Expected("a length");
  if (type.arguments.empty() && IsAmong(name, "bit char binary")) type.arguments = {"1"};
  return field;
}

}  // namespace

std::optional<Column> MapMysqlDeclaration(const Declaration& declaration) {
  Normal normal = Normalise(declaration);
  std::optional<MysqlField> field = declaration.quoted ? std::nullopt : ToField(normal.type);
  if (!field) return std::nullopt;
  if (normal.is_unsigned) {
    field->flags = UNSIGNED_FLAG;
    if (field->type == MYSQL_TYPE_NEWDECIMAL) --field->length;
  }
  Column column = MapMysqlField(*field);
  const std::vector<std::string>& arguments = normal.type.arguments;
  column.source_type = normal.type.name + (arguments.empty() ? "" : '(' + Join(arguments, ",") + ')') +
                       (normal.is_unsigned ? " unsigned" : "") + (normal.zerofill ? " zerofill" : "");
  const bool text = IsAmong(normal.type.name, "char varchar tinytext text mediumtext longtext enum set");
  if (text && !CollationOf(declaration).empty()) column.source_type += " COLLATE " + CollationOf(declaration);
  if (field->type == MYSQL_TYPE_DATETIME && declaration.comment == kMysqlInstantComment)
    column.type = {TypeId::kTimestampTz};
  column.not_null = declaration.name == "serial";
  return column;
}

}  // namespace penstock
