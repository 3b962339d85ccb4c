#pragma once

#include <string>
#include <vector>

#include "core/calendar.h"
#include "core/schema.h"
#include "db/postgres/connection.h"

namespace penstock {

// The OIDs of built-in types, which never change.
inline constexpr int64_t kPgBool = 16;
inline constexpr int64_t kPgBytea = 17;
inline constexpr int64_t kPgChar = 18;
inline constexpr int64_t kPgName = 19;
inline constexpr int64_t kPgInt8 = 20;
inline constexpr int64_t kPgInt2 = 21;
inline constexpr int64_t kPgInt4 = 23;
inline constexpr int64_t kPgText = 25;
inline constexpr int64_t kPgOid = 26;
inline constexpr int64_t kPgJson = 114;
inline constexpr int64_t kPgFloat4 = 700;
inline constexpr int64_t kPgFloat8 = 701;
inline constexpr int64_t kPgMoney = 790;
inline constexpr int64_t kPgBpchar = 1042;
inline constexpr int64_t kPgVarchar = 1043;
inline constexpr int64_t kPgDate = 1082;
inline constexpr int64_t kPgTime = 1083;
inline constexpr int64_t kPgTimestamp = 1114;
inline constexpr int64_t kPgTimestampTz = 1184;
inline constexpr int64_t kPgInterval = 1186;
inline constexpr int64_t kPgTimeTz = 1266;
inline constexpr int64_t kPgNumeric = 1700;
inline constexpr int64_t kPgJsonb = 3802;

// PostgreSQL counts from 2000-01-01.
inline constexpr int32_t kPgEpochDay = 10'957;
inline constexpr int64_t kPgEpochMicros = kPgEpochDay * kMicrosPerDay;

inline constexpr size_t kPgMaxNameBytes = 63;

// Of a numeric's modifier. The scale may be negative, or greater than the precision; the digits allow for both.
int PgNumericScale(int modifier);
int PgNumericDigits(int modifier);
int PgNumericModifier(int precision, int scale);

struct PgColumn {
  Column column;
  std::string cast;  // What the server must cast it to before sending it, such as "::numeric".
  int64_t oid = 0;   // Of the type inside any domain or array.
  int modifier = -1;
};

enum class PgShape : uint8_t { kScalar, kArray };

// A column, with no name, of that type or of an array of it. `spelling` is the server's, without the array's brackets.
PgColumn MapPgType(int64_t oid, int modifier, std::string spelling, PgShape shape);

// Maps the columns of a described statement to our types.
std::vector<PgColumn> MapPostgresColumns(PgConnection& connection, const PgResult& description);

}  // namespace penstock
