#include "db/postgres/declaration.h"

#include <algorithm>
#include <array>

#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

enum class Figures : uint8_t { kNone, kLength, kLengthOrOne, kSecondDigits, kNumeric };

struct PgTypeName {
  std::string_view names;  // The first is the one that the server prints.
  int64_t oid = 0;         // Needed only if the type is not a string to us.
  Figures figures = Figures::kNone;
};

constexpr auto kPgTypeNames = std::to_array<PgTypeName>({
    {"boolean|bool", kPgBool},
    {"bytea", kPgBytea},
    {"smallint|int2|smallserial|serial2", kPgInt2},
    {"integer|int|int4|serial|serial4", kPgInt4},
    {"bigint|int8|bigserial|serial8", kPgInt8},
    {"oid", kPgOid},
    {"real|float4", kPgFloat4},
    {"double precision|float8", kPgFloat8},
    {"money", kPgMoney},
    {"numeric|decimal|dec", kPgNumeric, Figures::kNumeric},
    {"date", kPgDate},
    {"timestamp without time zone|timestamp", kPgTimestamp, Figures::kSecondDigits},
    {"timestamp with time zone|timestamptz", kPgTimestampTz, Figures::kSecondDigits},
    {"time without time zone|time", kPgTime, Figures::kSecondDigits},
    {"time with time zone|timetz", kPgTimeTz, Figures::kSecondDigits},
    {"character varying|varchar|char varying|national character varying", kPgVarchar, Figures::kLength},
    {"character|char|nchar|national character", kPgBpchar, Figures::kLengthOrOne},
    {"bpchar", kPgBpchar, Figures::kLength},
    {"bit", 0, Figures::kLengthOrOne},
    {"bit varying|varbit", 0, Figures::kLength},
});

constexpr std::string_view kPgTextTypes =
    "text|name|json|jsonb|jsonpath|xml|uuid|inet|cidr|macaddr|macaddr8|point|line|lseg|box|path|polygon|circle|"
    "tsvector|tsquery|int4range|int8range|numrange|tsrange|tstzrange|daterange|int4multirange|int8multirange|"
    "nummultirange|tsmultirange|tstzmultirange|datemultirange|pg_lsn|pg_snapshot|txid_snapshot|xid|xid8|cid|tid|"
    "int2vector|oidvector|aclitem|refcursor|regclass|regcollation|regconfig|regdictionary|regnamespace|regoper|"
    "regoperator|regproc|regprocedure|regrole|regtype";

constexpr std::string_view kPgIntervals =
    "interval|interval year|interval month|interval day|interval hour|interval minute|interval second|"
    "interval year to month|interval day to hour|interval day to minute|interval day to second|"
    "interval hour to minute|interval hour to second|interval minute to second";

constexpr int kLongestCharacters = 10'485'760;
constexpr int kSecondDigits = 6;

bool IsAmong(const std::string& name, std::string_view names) {
  return !name.contains('|') && Formatted("|{}|", names).contains('|' + name + '|');
}

struct Resolved {
  std::string spelling;
  int64_t oid = 0;
  int modifier = -1;
};

Resolved ResolveNumeric(const Declaration& declaration) {
  declaration.AllowArguments(2);
  if (declaration.arguments.empty()) return {"numeric", kPgNumeric};
  const int precision = declaration.Figure(0, 0, 1, 1000);
  const int scale = declaration.Figure(1, 0, -1000, 1000);
  return {Formatted("numeric({},{})", precision, scale), kPgNumeric, PgNumericModifier(precision, scale)};
}

// "(3)", or nothing. The server takes more digits than it has, with a warning.
std::string SecondDigits(const Declaration& declaration) {
  declaration.AllowArguments(1);
  if (declaration.arguments.empty()) return "";
  return Formatted("({})", std::min(declaration.Figure(0, 0, 0, 9), kSecondDigits));
}

Resolved Resolve(const PgTypeName& type, const Declaration& declaration) {
  if (type.figures == Figures::kNumeric) return ResolveNumeric(declaration);
  std::string spelling(type.names.substr(0, type.names.find('|')));
  declaration.AllowArguments(type.figures == Figures::kNone ? 0 : 1);
  if (type.figures == Figures::kSecondDigits) {
    spelling.insert(spelling.find(' '), SecondDigits(declaration));
  } else if (!declaration.arguments.empty() || type.figures == Figures::kLengthOrOne) {
    spelling = Formatted("{}({})", spelling == "bpchar" ? "character" : spelling,
                         declaration.Figure(0, 1, 1, kLongestCharacters));
  }
  return {spelling, type.oid};
}

std::optional<Resolved> Resolve(const Declaration& declaration) {
  const std::string& name = declaration.name;
  if (declaration.quoted) {
    // In quotes, these are other types than the keywords are.
    if (declaration.text == "char" || declaration.text == "bit") return Resolved{Quote(name, '"')};
    if (declaration.text.starts_with('"')) return std::nullopt;
  }
  for (const PgTypeName& type : kPgTypeNames) {
    if (IsAmong(name, type.names)) return Resolve(type, declaration);
  }
  if (IsAmong(name, kPgIntervals)) return Resolved{name + SecondDigits(declaration)};
  if (name == "float") {
    declaration.AllowArguments(1);
    return Resolve({.name = declaration.Figure(0, 53, 1, 53) <= 24 ? "real" : "double precision"});
  }
  if (!IsAmong(name, kPgTextTypes)) return std::nullopt;
  declaration.AllowArguments(0);
  return Resolved{name};
}

// Arrays that the server does not take apart for us are text: those of boxes, and those of a domain over an array.
Column ToColumn(const Resolved& type, int dimensions) {
  if (dimensions > 0 && type.spelling == "box") return MapPgType(0, -1, "box[]", PgShape::kScalar).column;
  if (dimensions > 1) return MapPgType(0, -1, type.spelling + "[]", PgShape::kArray).column;
  return MapPgType(type.oid, type.modifier, type.spelling, dimensions > 0 ? PgShape::kArray : PgShape::kScalar).column;
}

}  // namespace

std::optional<Column> MapPgDeclaration(const Declaration& declaration) {
  const std::optional<Resolved> type = Resolve(declaration);
  if (!type) return std::nullopt;
  Column column = ToColumn(*type, declaration.dimensions);
  column.not_null = declaration.name.contains("serial");
  return column;
}

Column MapPgUserType(const Declaration& declaration) { return ToColumn({declaration.text}, declaration.dimensions); }

std::optional<Column> FindBuiltInPgType(std::string_view spelling) {
  Declaration declaration{.name = std::string(spelling), .dimensions = spelling.ends_with("[]") ? 1 : 0};
  std::string& name = declaration.name;
  if (declaration.dimensions > 0) name.resize(name.size() - 2);
  declaration.quoted = name.starts_with('"');
  declaration.text = name = Unquote(name, '"');
  if (const size_t open = name.find('('), close = name.find(')'); open < close && close != std::string::npos) {
    declaration.arguments = SplitAt(name.substr(open + 1, close - open - 1), ',');
    name.erase(open, close - open + 1);
  }
  try {
    std::optional<Column> column = MapPgDeclaration(declaration);
    return column && column->source_type == spelling ? column : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace penstock
