#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/bytes.h"
#include "core/value.h"
#include "format/parquet/spark_calendar.h"

// Text for the values of Parquet that no type of ours holds.
namespace penstock {

// 2020-01-02 03:04:05, with up to nine fractional digits.
std::string SpellTimestamp(Int128 nanos, Calendar calendar);
// 03:04:05, likewise.
std::string SpellTime(Int128 nanos);
// The 12 bytes of an INTERVAL, in ISO 8601.
std::string SpellInterval(std::string_view bytes);
// 16 bytes.
std::string SpellUuid(std::string_view bytes);
// A big-endian integer of any length, in two's complement, divided by 10^scale.
std::string SpellDecimal(std::string_view bytes, int scale);
// Appends a list as JSON. Bytes are written as \x and hexadecimal digits, and they, NaN and the infinities are strings.
void SpellAsJson(const Value& value, std::string& out);

}  // namespace penstock
