#include "core/type.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct TypeName {
  std::string_view name;
  TypeId id;
};

// The first name of each type is the one that is printed.
constexpr auto kTypeNames = std::to_array<TypeName>({
    {"boolean", TypeId::kBoolean},
    {"bool", TypeId::kBoolean},
    {"tinyint", TypeId::kInt8},
    {"smallint", TypeId::kInt16},
    {"int16", TypeId::kInt16},
    {"int2", TypeId::kInt16},
    {"int", TypeId::kInt32},
    {"integer", TypeId::kInt32},
    {"int32", TypeId::kInt32},
    {"int4", TypeId::kInt32},
    {"bigint", TypeId::kInt64},
    {"int64", TypeId::kInt64},
    {"int8", TypeId::kInt64},
    {"long", TypeId::kInt64},
    {"float", TypeId::kFloat},
    {"real", TypeId::kFloat},
    {"float32", TypeId::kFloat},
    {"float4", TypeId::kFloat},
    {"double", TypeId::kDouble},
    {"double precision", TypeId::kDouble},
    {"float64", TypeId::kDouble},
    {"float8", TypeId::kDouble},
    {"string", TypeId::kString},
    {"text", TypeId::kString},
    {"varchar", TypeId::kString},
    {"binary", TypeId::kBinary},
    {"bytea", TypeId::kBinary},
    {"blob", TypeId::kBinary},
    {"date", TypeId::kDate},
    {"timestamp", TypeId::kTimestamp},
    {"datetime", TypeId::kTimestamp},
    {"timestamp without time zone", TypeId::kTimestamp},
    {"timestamp(6)", TypeId::kTimestamp},
    {"timestamp(9)", TypeId::kTimestampNanos},
    {"timestamp(8)", TypeId::kTimestampNanos},
    {"timestamp(7)", TypeId::kTimestampNanos},
    {"timestamptz", TypeId::kTimestampTz},
    {"timestamp with time zone", TypeId::kTimestampTz},
    {"timestamp with local time zone", TypeId::kTimestampTz},
    {"timestamp_ntz", TypeId::kTimestamp},
});

// Reads "(p)" or "(p,s)".
Type ParseDecimalType(std::string_view arguments) {
  std::array<int, 2> numbers{};
  bool valid = arguments.starts_with('(') && arguments.ends_with(')');
  if (valid) {
    const std::vector<std::string> parts = SplitList(arguments.substr(1, arguments.size() - 2));
    valid = parts.size() <= numbers.size();
    for (size_t i = 0; valid && i < parts.size(); ++i) {
      const char* end = parts[i].data() + parts[i].size();
      valid = std::from_chars(parts[i].data(), end, numbers[i]) == std::from_chars_result{end, std::errc()};
    }
  }
  const auto [precision, scale] = numbers;
  if (!valid || precision < 1 || precision > kMaxDecimalDigits || scale < 0 || scale > precision) {
    throw Error(ErrorKind::kUsage, "a decimal needs 1 to 38 digits, and a scale of no more than that")
        .WithHint("write it as decimal(18,2); string holds longer numbers");
  }
  return Type::Decimal(precision, scale);
}

// Splits "a:int,`b,c`:map<int,decimal(5,2)>" at its outermost commas.
std::vector<std::string_view> SplitTypes(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    quoted ^= text[at] == '`';
    if (quoted) continue;
    depth +=
        static_cast<int>(text[at] == '<' || text[at] == '(') - static_cast<int>(text[at] == '>' || text[at] == ')');
    if (text[at] == ',' && depth == 0) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

Type ParseNestedType(std::string_view typed, int depth);

Type ParseStructType(std::string_view fields, int depth) {
  Type type{TypeId::kStruct};
  for (const std::string_view part : SplitTypes(fields)) {
    const std::string_view field = Trim(part);
    size_t end = 0;
    for (bool quoted = false; end < field.size() && (quoted || (field[end] != ':' && field[end] != ' ')); ++end) {
      quoted ^= field[end] == '`';
    }
    std::string name = Unquote(field.substr(0, end), '`');
    std::string_view rest = Trim(field.substr(end));
    if (rest.starts_with(':')) rest.remove_prefix(1);
    if (end == 0 || rest.empty() || std::ranges::contains(type.names, name)) {
      throw Error(ErrorKind::kUsage, Formatted("the field {} lacks a type, or a name of its own", Excerpt(field)))
          .WithHint("write it as struct<id:int,`full name`:string>");
    }
    type.names.push_back(std::move(name));
    type.children.push_back(ParseNestedType(rest, depth + 1));
  }
  return type;
}

Type ParseNestedType(std::string_view typed, int depth) {
  if (depth > kMaxNesting) throw Error(ErrorKind::kUsage, Formatted("types nest at most {} deep", kMaxNesting));
  typed = Trim(typed);
  if (typed.ends_with("[]")) return Type::List(ParseNestedType(typed.substr(0, typed.size() - 2), depth + 1));
  if (const size_t open = typed.find('<'); open != std::string_view::npos && typed.ends_with('>')) {
    const std::string_view inner = typed.substr(open + 1, typed.size() - open - 2);
    const size_t kind = RequireName(Trim(typed.substr(0, open)), {"array", "struct", "map"}, "type");
    if (kind == 0) return Type::List(ParseNestedType(inner, depth + 1));
    if (kind == 1) return ParseStructType(inner, depth);
    const std::vector<std::string_view> parts = SplitTypes(inner);
    if (parts.size() != 2) {
      throw Error(ErrorKind::kUsage, "a map needs two types").WithHint("write it as map<string,int>");
    }
    return Type::Map(ParseNestedType(parts[0], depth + 1), ParseNestedType(parts[1], depth + 1));
  }
  const std::string lower = Lower(typed);
  const std::string_view text = lower;
  // Hive's, whose lengths nothing keeps inside another type.
  if (depth > 0 && (text.starts_with("varchar(") || text.starts_with("char("))) return {TypeId::kString};
  if (text.starts_with("decimal") || text.starts_with("numeric")) return ParseDecimalType(Trim(text.substr(7)));
  std::vector<std::string> names;
  for (const TypeName& known : kTypeNames) names.emplace_back(known.name);
  return {kTypeNames[RequireName(text, names, "type")].id};
}

}  // namespace

Type Type::List(Type element) {
  Type list{TypeId::kList};
  list.children.push_back(std::move(element));
  return list;
}

Type Type::Map(Type key, Type value) {
  Type map{TypeId::kMap};
  map.children.push_back(Struct({"key", "value"}, {std::move(key), std::move(value)}));
  return map;
}

Type Type::Struct(std::vector<std::string> names, std::vector<Type> fields) {
  return {.id = TypeId::kStruct, .children = std::move(fields), .names = std::move(names)};
}

Type Type::Parse(std::string_view text) { return ParseNestedType(text, 0); }

bool Type::Holds(TypeId wanted) const {
  return id == wanted || std::ranges::any_of(children, [&](const Type& child) { return child.Holds(wanted); });
}

int Type::nesting() const {
  if (id == TypeId::kMap) return element().nesting();
  int deepest = 0;
  for (const Type& child : children) deepest = std::max(deepest, child.nesting() + 1);
  return deepest;
}

std::string Type::ToString() const {
  if (id == TypeId::kDecimal) return Formatted("decimal({},{})", precision, scale);
  if (id == TypeId::kList) return Formatted("array<{}>", element().ToString());
  if (id == TypeId::kMap) return Formatted("map<{},{}>", key().ToString(), value().ToString());
  if (id == TypeId::kStruct) {
    std::vector<std::string> fields;
    for (size_t i = 0; i < names.size(); ++i) {
      const auto plain = [](char c) { return c == '_' || IsDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
      const bool bare = !names[i].empty() && std::ranges::all_of(names[i], plain);
      fields.push_back(Formatted("{}:{}", bare ? names[i] : Quote(names[i], '`'), children[i].ToString()));
    }
    return Formatted("struct<{}>", Join(fields, ","));
  }
  return std::string(std::ranges::find(kTypeNames, id, &TypeName::id)->name);
}

Storage Type::storage() const {
  switch (id) {
    case TypeId::kBoolean:
      return Storage::kByte;
    case TypeId::kInt8:
    case TypeId::kInt16:
    case TypeId::kInt32:
    case TypeId::kDate:
      return Storage::kInt32;
    case TypeId::kInt64:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return Storage::kInt64;
    case TypeId::kTimestampNanos:
      return Storage::kInt128;
    case TypeId::kFloat:
      return Storage::kFloat;
    case TypeId::kDouble:
      return Storage::kDouble;
    case TypeId::kDecimal:
      if (precision <= 9) return Storage::kInt32;
      return precision <= 18 ? Storage::kInt64 : Storage::kInt128;
    case TypeId::kString:
    case TypeId::kBinary:
      return Storage::kBytes;
    case TypeId::kList:
    case TypeId::kMap:
      return Storage::kList;
    case TypeId::kStruct:
      return Storage::kStruct;
  }
  std::unreachable();
}

}  // namespace penstock
