#include "core/type.h"

#include <array>
#include <charconv>
#include <format>
#include <utility>

#include "core/error.h"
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

Type ParseNestedType(std::string_view text, int depth) {
  if (depth > kMaxNesting) throw Error(ErrorKind::kUsage, std::format("types nest at most {} deep", kMaxNesting));
  text = Trim(text);
  if (text.starts_with("array<") && text.ends_with('>')) {
    return Type::List(ParseNestedType(text.substr(6, text.size() - 7), depth + 1));
  }
  if (text.ends_with("[]")) return Type::List(ParseNestedType(text.substr(0, text.size() - 2), depth + 1));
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

Type Type::Parse(std::string_view text) { return ParseNestedType(Lower(text), 0); }

std::string Type::ToString() const {
  if (id == TypeId::kDecimal) return std::format("decimal({},{})", precision, scale);
  if (id == TypeId::kList) return std::format("array<{}>", element().ToString());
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
      return Storage::kList;
  }
  std::unreachable();
}

}  // namespace penstock
