#include "db/sqlite/types.h"

#include <optional>

#include "core/error.h"
#include "core/text.h"

namespace penstock {
namespace {

std::optional<Type> DeclaredType(const std::string& name) {
  // SQLite's own rules for a column's affinity, in their order.
  if (name.contains("int")) return Type{TypeId::kInt64};
  if (name.contains("char") || name.contains("clob") || name.contains("text")) return Type{TypeId::kString};
  if (name.contains("blob")) return Type{TypeId::kBinary};
  if (name.contains("real") || name.contains("floa") || name.contains("doub")) return Type{TypeId::kDouble};

  // Names that mean nothing to SQLite, but something to its users.
  if (name.starts_with("bool")) return Type{TypeId::kBoolean};
  if (name == "date") return Type{TypeId::kDate};
  if (name == "timestamptz" || name.ends_with("with time zone")) return Type{TypeId::kTimestampTz};
  if (name.starts_with("datetime") || name.starts_with("timestamp")) return Type{TypeId::kTimestamp};
  if (!name.starts_with("decimal") && !name.starts_with("numeric")) return std::nullopt;
  try {
    return Type::Parse(name);
  } catch (const Error&) {
    return std::nullopt;  // It has no precision, or one that no decimal has.
  }
}

}  // namespace

Column MapSqliteColumn(std::string name, const std::string& declared) {
  const std::optional<Type> type = DeclaredType(Lower(declared));
  return {.name = std::move(name),
          .type = type.value_or(Type{TypeId::kString}),
          .typing = type ? Typing::kHinted : Typing::kUnknown,
          .source_type = IsUtf8(declared) ? declared : ""};
}

Column MapSqliteDeclaration(std::string declared) {
  // SQLite keeps a type's spelling, but for those of strict tables.
  for (const char* const standard : {"ANY", "BLOB", "INT", "INTEGER", "REAL", "TEXT"}) {
    if (EqualsIgnoringCase(declared, standard)) declared = standard;
  }
  return MapSqliteColumn("", declared);
}

TargetColumn MapSqliteTarget(std::string name, const std::string& declared) {
  TargetColumn target{.column = MapSqliteColumn(std::move(name), declared), .limits = {.refuses_nan = true}};
  const bool typed = target.column.typing != Typing::kUnknown;
  if (typed && target.column.type.id == TypeId::kString) {
    target.code = kSqliteTextAffinity;
  } else if (declared.empty() || EqualsIgnoringCase(declared, "any") || target.column.type.id == TypeId::kBinary) {
    target.column.typing = Typing::kUnknown;  // It stores whatever it is given.
  } else {
    target.limits.significant_digits = kSqliteExactDigits;
    target.limits.drops_sign_of_zero = true;  // It stores a whole real as an integer.
    // Text for a time comes only from another SQLite column, whose numbers are meant to be numbers again.
    target.limits.converts_numeric_text = !target.column.type.is_temporal();
  }
  return target;
}

std::string SqliteTypeFor(const Column& column, const std::string& dialect) {
  const Type& type = column.type;
  const bool long_decimal = type.id == TypeId::kDecimal && type.precision > kSqliteExactDigits;
  // The name may come from a file, so it is quoted unless it is plainly no more than a name.
  const std::optional<Type> declared =
      dialect == "sqlite" && !column.cast ? DeclaredType(Lower(column.source_type)) : std::nullopt;
  const bool finer = declared == Type{TypeId::kTimestamp} && type.id == TypeId::kTimestampNanos;
  if (declared && (*declared == type || finer || (declared->is_temporal() && type.id == TypeId::kString))) {
    const std::string name = Lower(column.source_type);
    const bool plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
    return plain ? column.source_type : Quote(column.source_type, '"');
  }
  if (type.is_integer()) return "INTEGER";
  if (type.id == TypeId::kFloat || type.id == TypeId::kDouble) return "REAL";
  if (type.id == TypeId::kString || type.is_nested() || long_decimal) return "TEXT";
  if (type.id == TypeId::kBinary) return "BLOB";
  return type.ToString();  // These read back by our names.
}

}  // namespace penstock
