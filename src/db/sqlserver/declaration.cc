#include "db/sqlserver/declaration.h"

#include <map>

#include "core/formatted.h"
#include "core/text.h"
#include "tsql/types.h"

namespace penstock {
namespace {

std::string OwnName(std::string name) {
  static const std::map<std::string, std::string> kSynonyms = {{"integer", "int"},
                                                               {"dec", "decimal"},
                                                               {"double precision", "float"},
                                                               {"character", "char"},
                                                               {"char varying", "varchar"},
                                                               {"character varying", "varchar"},
                                                               {"national char", "nchar"},
                                                               {"national character", "nchar"},
                                                               {"national char varying", "nvarchar"},
                                                               {"national character varying", "nvarchar"},
                                                               {"national text", "ntext"},
                                                               {"binary varying", "varbinary"},
                                                               {"sysname", "nvarchar"}};
  if (name.starts_with("sys.")) name.erase(0, 4);
  const auto synonym = kSynonyms.find(name);
  return synonym == kSynonyms.end() ? name : synonym->second;
}

}  // namespace

std::optional<Column> MapTsqlDeclaration(const Declaration& declaration) {
  std::string name = OwnName(declaration.name);
  std::vector<std::string> arguments = declaration.arguments;
  const bool sysname = declaration.name.ends_with("sysname");
  if (sysname) arguments = {"128"};
  if (name == "float" && declaration.Figure(0, 53, 1, 53) <= 24) name = "real";
  // The arguments of xml name a schema that its values keep to.
  if (name == "xml" || (declaration.name == "float" && arguments.size() == 1)) arguments.clear();
  // The figures that the server gives a type that is declared without any.
  std::optional<TsqlType> type;
  for (const char* const usual : {"", "(18,0)"}) type = type ? type : TsqlType::Parse(name + usual);
  if (!type) {
    type = TsqlType::Parse(name + "(7)");
    if (type && type->scale == 0) type = TsqlType::Parse(name + "(1)");
  }
  if (name == "json" || name == "vector") {
    type = TsqlType::Of(name, TsqlType::kMax, 0, 0);
  } else if (type && !arguments.empty()) {
    if (type->wire == TdsType::kDecimal && arguments.size() == 1) arguments.emplace_back("0");
    type = TsqlType::Parse(Formatted("{}({})", name, Join(arguments, ",")));
    if (!type) throw declaration.Expected("figures that SQL Server takes");
  }
  if (!type || name.contains('(')) return std::nullopt;
  return MapSqlServerColumn({.name = "", .type = *type, .collation = declaration.collation, .nullable = !sysname}, "");
}

}  // namespace penstock
