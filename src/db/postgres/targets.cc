#include "db/postgres/targets.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/types.h"

namespace penstock {
namespace {

void LimitMoney(PgConnection& connection, TargetColumn& target) {
  const PgResult money = connection.Query("SELECT scale(0::money::numeric), '1.00'::money::numeric = 1");
  if (!money.Boolean(0, 1)) {
    throw Error(ErrorKind::kDestination,
                Formatted("column {} is money, and this lc_monetary has no decimal point", target.column.name))
        .WithHint("load into a numeric column, or set PGOPTIONS='-c lc_monetary=C' if the currency has two decimals");
  }
  target.limits.fraction_digits = static_cast<int>(money.Integer(0, 0));
}

TargetColumn ToTarget(PgConnection& connection, const PgColumn& mapped) {
  TargetColumn target{
      .column = mapped.column, .limits = {.refuses_nul = true}, .code = mapped.column.type.is_list() ? 0 : mapped.oid};
  const bool modified = mapped.modifier >= 0;
  switch (mapped.oid) {
    case kPgVarchar:
    case kPgBpchar:
      if (modified) target.limits.characters = mapped.modifier - 4;
      target.limits.padded = mapped.oid == kPgBpchar;
      break;
    case kPgName:
      target.limits.bytes = kPgMaxNameBytes;
      break;
    case kPgTimestamp:
    case kPgTimestampTz:
      if (modified && mapped.modifier < 6) target.limits.fraction_digits = mapped.modifier;
      break;
    case kPgTime:
    case kPgTimeTz:
      target.limits.only_characters = mapped.oid == kPgTime ? "0123456789:." : "0123456789:.+-";
      [[fallthrough]];
    case kPgInterval:
      // An interval's precision is in the low half, and its fields in the high one. Each is all ones if it is not
      // limited.
      target.limits.fraction_digits = std::min<int>(mapped.modifier & 0xffff, 6);
      target.reads_loosely = mapped.oid == kPgInterval && modified && mapped.modifier >> 16 != 0x7fff;
      break;
    case kPgChar:
    case kPgOid:
      target.reads_loosely = true;
      break;
    case kPgMoney:
      LimitMoney(connection, target);
      break;
    case kPgNumeric:
      // Wider than any decimal of ours.
      if (modified && PgNumericDigits(mapped.modifier) > kMaxDecimalDigits) target.column.typing = Typing::kUnknown;
      if (modified && (target.column.typing == Typing::kUnknown || PgNumericScale(mapped.modifier) < 0)) {
        target.limits.fraction_digits = PgNumericScale(mapped.modifier);
      }
      break;
    default:
      break;
  }
  return target;
}

std::string PlainPgType(const Column& column) {
  const Type& leaf = column.type.leaf();
  switch (leaf.id) {
    case TypeId::kInt8:
      return "smallint";
    case TypeId::kFloat:
      return "real";
    case TypeId::kDouble:
      return "double precision";
    case TypeId::kString:
    case TypeId::kTimestampNanos:  // Its own timestamps end at the microsecond.
      return "text";
    case TypeId::kBinary:
      return "bytea";
    default:
      return leaf.ToString();  // The server knows these by our names.
  }
}

bool IsPlainTypeName(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_ .,-()[]\"";
  bool quoted = false;
  for (const char c : name) {
    quoted ^= c == '"';
    if (c == '\0' || (!quoted && !kAllowed.contains(c))) return false;
  }
  return !name.empty() && !quoted && !name.contains("--");
}

// Whether the column's values are still those of its source type, and this server has that type. The name may come from
// a file, so it reaches a statement only if it is plainly no more than a name.
bool CanRestore(const Column& column, const PgTypeFinder& find_type) {
  const std::string& name = column.source_type;
  // An array of a domain over an array has no equal without that domain.
  if (column.cast || !IsPlainTypeName(name) || name.ends_with("[][]")) return false;
  const std::optional<Column> found = find_type(name);
  if (!found) return false;
  const Column& own = *found;
  // Text is the server's own spelling of whatever type it was.
  if (column.type.id == TypeId::kString) return own.type.id != TypeId::kBinary;
  if (own.type.is_list() != column.type.is_list()) return false;
  if (own.type.is_list() && column.type.leaf().id == TypeId::kString) return true;
  return own.typing == Typing::kUnknown ? column.type.leaf().id == TypeId::kDecimal
                                        : own.type.leaf() == column.type.leaf();
}

}  // namespace

TargetTable DescribePgTarget(PgConnection& connection, const std::string& table) {
  // A NULL that a trigger may replace before the row is stored is left for the server to judge.
  const PgResult facts = connection.Query(R"(
SELECT a.attnotnull AND NOT EXISTS (SELECT FROM pg_catalog.pg_trigger g WHERE g.tgrelid = a.attrelid AND g.tgtype & 7 = 7),
       a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL, a.attgenerated <> '', a.attnum = ANY (k.conkey)
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = a.attrelid AND k.contype = 'p'
WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum)",
                                          {table});
  const std::vector<PgColumn> columns = MapPostgresColumns(connection, connection.Describe("SELECT * FROM " + table));
  std::vector<std::string> oids;
  oids.reserve(columns.size());
  for (const PgColumn& column : columns) oids.push_back(std::to_string(column.oid));
  // Composites and ranges, whose parts have types of their own.
  const std::vector<std::string> compound = connection
                                                .Query(R"(
SELECT oid FROM pg_catalog.pg_type WHERE typtype IN ('c', 'r', 'm') AND oid = ANY ($1::oid[]))",
                                                       {"{" + Join(oids, ",") + "}"})
                                                .ColumnText(0);
  TargetTable described;
  for (int row = 0; const PgColumn& mapped : columns) {
    TargetColumn& target = described.columns.emplace_back(ToTarget(connection, mapped));
    target.column.not_null = facts.Boolean(row, 0);
    target.has_default = facts.Boolean(row, 1);
    target.generated = facts.Boolean(row, 2);
    target.reads_loosely |= std::ranges::contains(compound, oids[row]);
    if (facts.Boolean(row++, 3)) described.key.push_back(target.column.name);
  }
  return described;
}

std::string PgTypeFor(PgConnection& connection, const Column& column, const std::string& dialect) {
  return PgTypeFor(column, dialect, [&](const std::string& name) -> std::optional<Column> {
    if (connection.Query("SELECT to_regtype($1)", {name}).IsNull(0, 0)) return std::nullopt;
    return MapPostgresColumns(connection, connection.Describe(Formatted("SELECT NULL::{}", name))).front().column;
  });
}

std::string PgTypeFor(const Column& column, const std::string& dialect, const PgTypeFinder& find_type) {
  if (column.name.size() > kPgMaxNameBytes) {
    throw Error(ErrorKind::kDestination,
                Formatted("PostgreSQL would cut the name {} to 63 bytes", Excerpt(column.name)))
        .WithHint("shorten it with --rename");
  }
  if (dialect == "postgres" && CanRestore(column, find_type)) return column.source_type;
  // Its arrays must be rectangular, which only its own are known to be. jsonb would drop one of two equal keys.
  if (column.type.leaf().is_nested() || (column.type.list_depth() > 1 && dialect != "postgres")) return "json";
  return PlainPgType(column) + (column.type.is_list() ? "[]" : "");
}

}  // namespace penstock
