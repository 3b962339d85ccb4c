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

}  // namespace penstock
