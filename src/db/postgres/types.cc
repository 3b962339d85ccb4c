#include "db/postgres/types.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace penstock {
namespace {

struct PgMapping {
  int64_t oid;
  TypeId type;
  std::string_view cast{};
};

// Every other type is a string, in the server's own spelling, which the server reads back as the same value.
constexpr auto kPgMappings = std::to_array<PgMapping>({
    {kPgBool, TypeId::kBoolean},
    {kPgBytea, TypeId::kBinary},
    {kPgInt8, TypeId::kInt64},
    {kPgInt2, TypeId::kInt16},
    {kPgInt4, TypeId::kInt32},
    {kPgOid, TypeId::kInt64, "::pg_catalog.int8"},
    {kPgFloat4, TypeId::kFloat},
    {kPgFloat8, TypeId::kDouble},
    {kPgMoney, TypeId::kDecimal, "::pg_catalog.numeric"},  // Its text depends on a locale
    {kPgDate, TypeId::kDate},
    {kPgTimestamp, TypeId::kTimestamp},
    {kPgTimestampTz, TypeId::kTimestampTz},
    {kPgNumeric, TypeId::kDecimal},
});

// Strips domains and one level of array from each column's type. An array whose elements are not separated by commas,
// or are arrays again, is left as it is, and so are int2vector and oidvector, which have a spelling of their own.
constexpr const char* kResolveTypes = R"(
WITH RECURSIVE step(position, type, modifier, is_array, depth) AS (
  SELECT c.position, c.type, c.modifier, false, 0
  FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY c(type, modifier, position)
  UNION ALL
  SELECT s.position, CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
         CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE s.modifier END, s.is_array OR t.typtype <> 'd', s.depth + 1
  FROM step s JOIN pg_catalog.pg_type t ON t.oid = s.type
  WHERE t.typtype = 'd' OR (NOT s.is_array AND t.typdelim = ',' AND t.typoutput = 'pg_catalog.array_out'::regproc))
SELECT DISTINCT ON (position) type, modifier, is_array, pg_catalog.format_type(type, modifier)
FROM step ORDER BY position, depth DESC)";

void MapNumeric(int modifier, Column& column) {
  if (modifier < 4) {
    column.type = Type::Decimal(kMaxDecimalDigits, 10);
    column.typing = Typing::kUnknown;
    return;
  }
  const int scale = PgNumericScale(modifier);
  const int digits = PgNumericDigits(modifier);
  if (digits <= kMaxDecimalDigits) {
    column.type = Type::Decimal(digits, std::max(scale, 0));
  } else {
    // Such a declaration is most often just generous, so the values get their chance to fit a decimal.
    column.type = Type::Decimal(kMaxDecimalDigits, std::clamp(scale, 0, kMaxDecimalDigits));
    column.typing = Typing::kHinted;
  }
}

}  // namespace

// The modifier holds the precision above a scale of 11 bits with a sign, offset by 4.
int PgNumericScale(int modifier) { return (((modifier - 4) & 0x7ff) ^ 1024) - 1024; }

int PgNumericDigits(int modifier) {
  const int precision = (modifier - 4) >> 16;
  const int scale = PgNumericScale(modifier);
  return scale < 0 ? precision - scale : std::max(precision, scale);
}

int PgNumericModifier(int precision, int scale) { return ((precision << 16) | (scale & 0x7ff)) + 4; }

PgColumn MapPgType(int64_t oid, int modifier, std::string spelling, PgShape shape) {
  PgColumn mapped{{.name = "", .type = {}, .source_type = std::move(spelling)}, "", oid, modifier};
  Column& column = mapped.column;
  const auto* const mapping = std::ranges::find(kPgMappings, oid, &PgMapping::oid);
  if (mapping != kPgMappings.end()) {
    column.type = {mapping->type};
    mapped.cast = mapping->cast;
    if (mapping->type == TypeId::kDecimal) MapNumeric(oid == kPgNumeric ? modifier : -1, column);
  }
  if (shape == PgShape::kArray) {
    // The server enforces neither the number of dimensions nor where they start.
    column.type = Type::List(column.type);
    column.source_type += "[]";
    if (column.typing == Typing::kFirm) column.typing = Typing::kHinted;
    if (!mapped.cast.empty()) mapped.cast += "[]";
  }
  return mapped;
}

std::vector<PgColumn> MapPostgresColumns(PgConnection& connection, const PgResult& description) {
  std::vector<std::string> oids;
  std::vector<std::string> modifiers;
  for (int i = 0; i < PQnfields(description.get()); ++i) {
    oids.push_back(std::to_string(PQftype(description.get(), i)));
    modifiers.push_back(std::to_string(PQfmod(description.get(), i)));
  }
  const PgResult types =
      connection.Query(kResolveTypes, {"{" + Join(oids, ",") + "}", "{" + Join(modifiers, ",") + "}"});

  std::vector<PgColumn> columns;
  for (int i = 0; i < types.rows(); ++i) {
    const PgShape shape = types.Boolean(i, 2) ? PgShape::kArray : PgShape::kScalar;
    columns.push_back(MapPgType(types.Integer(i, 0), static_cast<int>(types.Integer(i, 1)), types.Text(i, 3), shape));
    columns.back().column.name = PQfname(description.get(), i);
  }
  return columns;
}

}  // namespace penstock
