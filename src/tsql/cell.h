#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/bytes.h"
#include "core/calendar.h"
#include "core/value.h"

// Values as db-lib hands them over and takes them, which is not quite as they are on the wire.
namespace penstock {

enum class TdsType : uint8_t {
  kBit,
  kTinyint,  // Unsigned.
  kSmallint,
  kInt,
  kBigint,
  kReal,
  kFloat,
  kDecimal,     // TdsDecimal
  kMoney,       // TdsMoney
  kSmallmoney,  // Ten thousandths, in 32 bits.
  kDatetime,
  kSmalldatetime,
  kDate,  // TdsMoment, as are the next three.
  kTime,
  kDatetime2,
  kDatetimeoffset,
  kGuid,
  kText,  // UTF-8 when it is read; the column's own encoding when it is loaded.
  kBinary,
};

struct TdsField {
  std::string name;
  TdsType type = TdsType::kText;
  int precision = 0;
  int scale = 0;
};

// A value's bytes. It is NULL if they have no address.
using TdsCell = std::string_view;

inline constexpr int32_t kTdsFirstDay = -25'567;       // 1900-01-01, from which db-lib counts days.
inline constexpr int32_t kFirstDatetimeDay = -53'690;  // 1753-01-01, counting from 1900.
inline constexpr int kFurthestOffsetMinutes = 14 * 60;
inline constexpr int kTdsSecondDigits = 7;
inline constexpr int64_t kTicksPerMicro = 10;  // A tick is 100 ns.
inline constexpr int64_t kTicksPerSecond = kTicksPerMicro * kMicrosPerSecond;
inline constexpr int64_t kTicksPerMinute = 60 * kTicksPerSecond;
inline constexpr int64_t kTicksPerDay = kTicksPerMicro * kMicrosPerDay;
inline constexpr int64_t kNanosPerTick = 100;
inline constexpr int kMoneyScale = 4;

struct TdsDecimal {
  uint8_t precision = 0;
  uint8_t scale = 0;
  uint8_t negative = 0;
  std::array<uint8_t, 16> magnitude{};  // Big-endian, in as many of the first bytes as the precision needs.

  static constexpr size_t MagnitudeBytes(int precision) { return (precision * 332'193 / 100'000 + 8) / 8; }

  static TdsDecimal Of(Int128 scaled, int precision, int scale) {
    TdsDecimal decimal{static_cast<uint8_t>(precision), static_cast<uint8_t>(scale), scaled < 0};
    const auto size = static_cast<UInt128>(scaled < 0 ? -scaled : scaled);
    Put(decimal.magnitude.data(), std::byteswap(size << (128 - 8 * MagnitudeBytes(precision))));
    return decimal;
  }
  Int128 scaled() const {
    const UInt128 size = LoadBigEndian<UInt128>(magnitude.data()) >> (128 - 8 * MagnitudeBytes(precision));
    return static_cast<Int128>(negative != 0 ? -size : size);
  }
};

// Ten thousandths, with the high half first.
struct TdsMoney {
  uint64_t swapped = 0;

  static TdsMoney Of(int64_t scaled) { return {std::rotl(static_cast<uint64_t>(scaled), 32)}; }
  int64_t scaled() const { return static_cast<int64_t>(std::rotl(swapped, 32)); }
};

// Each of these three gives its time as ticks since 1970.
struct TdsDatetime {
  int32_t day = 0;
  uint32_t three_hundredths = 0;

  // The server shows them as the nearest millisecond, and no two as the same.
  int64_t ticks() const {
    return (int64_t{day} + kTdsFirstDay) * kTicksPerDay + (int64_t{three_hundredths} * 10 + 1) / 3 * 10'000;
  }
};

struct TdsSmalldatetime {
  uint16_t day = 0;
  uint16_t minute = 0;

  int64_t ticks() const { return (int64_t{day} + kTdsFirstDay) * kTicksPerDay + minute * kTicksPerMinute; }
};

struct TdsMoment {
  int64_t ticks_of_day = 0;  // With an offset, this and the day are in UTC.
  int32_t day = 0;
  int16_t offset_minutes = 0;
  uint16_t flags = 0;

  int64_t ticks() const { return (int64_t{day} + kTdsFirstDay) * kTicksPerDay + ticks_of_day; }
};

// Where each byte of a GUID stands in its text. The first three groups are little-endian.
inline constexpr std::array<uint8_t, 16> kGuidPlaces = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
inline constexpr size_t kGuidCharacters = 36;

// The cell's value, whose text may lie in `scratch`.
Value ValueOfCell(const TdsField& field, TdsCell cell, std::string& scratch);

}  // namespace penstock
