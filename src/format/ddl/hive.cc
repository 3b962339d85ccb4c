#include "format/ddl/hive.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct HiveMapping {
  std::string_view name;
  TypeId type;
  int longest = 0;  // If it takes a length.
};

constexpr auto kHiveMappings = std::to_array<HiveMapping>({
    {"boolean", TypeId::kBoolean},
    {"tinyint", TypeId::kInt8},
    {"smallint", TypeId::kInt16},
    {"int", TypeId::kInt32},
    {"integer", TypeId::kInt32},
    {"bigint", TypeId::kInt64},
    {"float", TypeId::kFloat},
    {"double", TypeId::kDouble},
    {"double precision", TypeId::kDouble},
    {"decimal", TypeId::kDecimal},
    {"numeric", TypeId::kDecimal},
    {"string", TypeId::kString},
    {"varchar", TypeId::kString, 65'535},
    {"char", TypeId::kString, 255},
    {"binary", TypeId::kBinary},
    {"date", TypeId::kDate},
    {"timestamp", TypeId::kTimestamp},
    {"timestamp_ntz", TypeId::kTimestamp},  // Spark's.
    {"timestamp with local time zone", TypeId::kTimestampTz},
});

// Spark and Hive 2 have no type for instants, and Hive's timestamps have nanoseconds.
Type InHive(Type type) {
  if (type.id == TypeId::kTimestampTz || type.id == TypeId::kTimestampNanos) return {TypeId::kTimestamp};
  for (Type& child : type.children) child = InHive(child);
  return type;
}

Column MapNestedDeclaration(const Declaration& declaration) {
  if (declaration.arguments.size() != 1) throw declaration.Expected("its fields between < and >");
  try {
    Column column{.name = {}, .type = Type::Parse(declaration.name + declaration.arguments.front())};
    column.source_type = column.type.ToString();
    return column;
  } catch (const Error& error) {
    throw Error(ErrorKind::kData, error.what()).WithHint(error.hint());
  }
}

std::optional<Column> MapPlainDeclaration(const Declaration& declaration) {
  const auto* const mapping = std::ranges::find(kHiveMappings, declaration.name, &HiveMapping::name);
  if (mapping == kHiveMappings.end()) return std::nullopt;
  Column column{.name = {}, .type = {mapping->type}};
  column.source_type = column.type.id == TypeId::kTimestampTz ? declaration.name : column.type.ToString();
  size_t figures = 0;
  if (mapping->type == TypeId::kDecimal) {
    figures = 2;
    const int precision = declaration.Figure(0, 10, 1, kMaxDecimalDigits);
    column.type = Type::Decimal(precision, declaration.Figure(1, 0, 0, precision));
    column.source_type = column.type.ToString();
  } else if (mapping->longest > 0) {
    figures = 1;
    if (declaration.arguments.empty()) throw declaration.Expected("a length");
    column.source_type = Formatted("{}({})", mapping->name, declaration.Figure(0, 0, 1, mapping->longest));
  }
  declaration.AllowArguments(figures);
  return column;
}

}  // namespace

std::optional<Column> MapHiveDeclaration(const Declaration& declaration) {
  if (declaration.name == "uniontype") {
    throw Error(ErrorKind::kData, "penstock has no type for a uniontype")
        .WithHint("take the column out of the script, or declare it as a string");
  }
  const bool nested = declaration.name == "struct" || declaration.name == "map";
  std::optional<Column> column = nested ? MapNestedDeclaration(declaration) : MapPlainDeclaration(declaration);
  if (!column) return std::nullopt;
  if (column->type.Holds(TypeId::kTimestamp) || column->type.Holds(TypeId::kTimestampTz))
    column->typing = Typing::kHinted;
  for (int i = 0; i < declaration.dimensions; ++i) {
    column->type = Type::List(column->type);
    column->source_type = Formatted("array<{}>", column->source_type);
  }
  return column;
}

std::string HiveTypeFor(const Column& column, const std::string& dialect) {
  // The declaration may come from a file, so it is used only if it is nothing but a type.
  const std::string& own = column.source_type;
  const size_t open = own.find('(');
  const bool limited_text = (own.starts_with("varchar(") || own.starts_with("char(")) && own.ends_with(')') &&
                            own.find_first_not_of("0123456789", open + 1) == own.size() - 1;
  const bool restores = (limited_text && column.type.id == TypeId::kString) ||
                        (own == kHiveMappings.back().name && column.type.id == TypeId::kTimestampTz);
  return dialect == "hive" && !column.cast && restores ? own : InHive(column.type).ToString();
}

std::string QuoteHiveColumn(const std::string& name) {
  // Variables are put in before a statement is parsed, inside quotes too.
  if (name.find_first_of(".:,") == std::string::npos && !name.contains("${")) return Quote(name, '`');
  throw Error(ErrorKind::kData,
              Formatted("Hive takes no dot, colon, comma or ${{ in a column's name, as in {}", Excerpt(name)))
      .WithHint("give it another with --rename");
}

std::string QuoteHiveTable(const std::string& name) {
  if (Lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos)
    return Quote(name, '`');
  throw Error(ErrorKind::kData,
              "Hive takes only letters, digits and _ in the name of a table, and not " + Excerpt(name))
      .WithHint("give it another with --to-table");
}

std::string QuoteHiveText(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    // Its clients cut a script at semicolons, and put in variables, whatever the quotes.
    if (static_cast<unsigned char>(c) < ' ' || std::string_view("'\\;$\x7f").contains(c)) {
      quoted += Formatted("\\{:03o}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '\'';
}

}  // namespace penstock
