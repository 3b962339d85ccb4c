#pragma once

#include <cstdint>
#include <optional>

#include "core/number.h"
#include "tsql/cell.h"

// The native values that differ from cells, or that some bytes do not make. Each has its Cell and kBytes; Read() gives
// nothing for bytes that SQL Server would not have written, and may look at up to 8 bytes past them.
namespace penstock {

// One that is its own cell, whatever its bytes.
template <size_t kSize>
struct NativePlain {
  using Cell = std::array<char, kSize>;
  static constexpr size_t kBytes = kSize;

  static std::optional<Cell> Read(const char* from) { return Load<Cell>(from); }
  static void Write(const Cell& cell, char* to) { Put(to, cell); }
};

struct NativeBit : NativePlain<1> {
  static std::optional<Cell> Read(const char* from) {
    return Load<uint8_t>(from) <= 1 ? NativePlain::Read(from) : std::nullopt;
  }
};

inline bool IsTdsDay(int32_t day, int32_t first = kFirstOrdinaryDay - kTdsFirstDay) {
  return day >= first && day <= kLastOrdinaryDay - kTdsFirstDay;
}

struct NativeDatetime : NativePlain<8> {
  static std::optional<Cell> Read(const char* from) {
    const auto time = Load<TdsDatetime>(from);
    const bool valid = IsTdsDay(time.day, kFirstDatetimeDay) && time.three_hundredths < 86'400 * 300;
    return valid ? NativePlain::Read(from) : std::nullopt;
  }
};

struct NativeSmalldatetime : NativePlain<4> {
  static std::optional<Cell> Read(const char* from) {
    return Load<TdsSmalldatetime>(from).minute < 24 * 60 ? NativePlain::Read(from) : std::nullopt;
  }
};

// The precision, the scale, 1 for plus or 0 for minus, and the magnitude.
struct NativeDecimal {
  using Cell = TdsDecimal;
  static constexpr size_t kBytes = 19;

  static std::optional<Cell> Read(const char* from) {
    const auto [precision, scale, plus] = Load<std::array<uint8_t, 3>>(from);
    const auto size = Load<UInt128>(from + 3);
    if (precision < 1 || precision > kMaxDecimalDigits || scale > precision || plus > 1 ||
        size >= static_cast<UInt128>(kPowersOfTen[precision]))
      return std::nullopt;
    return TdsDecimal::Of(static_cast<Int128>(plus == 1 ? size : -size), precision, scale);
  }
  static void Write(const Cell& cell, char* to) {
    const Int128 scaled = cell.scaled();
    Put(to, std::array<uint8_t, 3>{cell.precision, cell.scale, scaled >= 0});
    Put(to + 3, scaled < 0 ? -scaled : scaled);
  }
};

// Five bytes of ticks, whatever the column's scale; three of days since the year 1; two of the offset's minutes.
template <size_t kTimeBytes, size_t kDayBytes, size_t kOffsetBytes = 0>
struct NativeMoment {
  using Cell = TdsMoment;
  static constexpr size_t kBytes = kTimeBytes + kDayBytes + kOffsetBytes;
  static constexpr int32_t kYearOne = kFirstOrdinaryDay - kTdsFirstDay;

  static std::optional<Cell> Read(const char* from) {
    TdsMoment moment;
    if constexpr (kTimeBytes > 0) moment.ticks_of_day = Load<int64_t>(from) & 0xFF'FFFF'FFFF;
    if constexpr (kDayBytes > 0) moment.day = (Load<int32_t>(from + kTimeBytes) & 0xFF'FFFF) + kYearOne;
    if constexpr (kOffsetBytes > 0) moment.offset_minutes = Load<int16_t>(from + kTimeBytes + kDayBytes);
    const bool valid = moment.ticks_of_day < kTicksPerDay && IsTdsDay(moment.day) &&
                       std::abs(moment.offset_minutes) <= kFurthestOffsetMinutes;
    return valid ? std::optional(moment) : std::nullopt;
  }
  static void Write(const Cell& moment, char* to) {
    const int32_t day = moment.day - kYearOne;
    std::memcpy(to, &moment.ticks_of_day, kTimeBytes);
    std::memcpy(to + kTimeBytes, &day, kDayBytes);
    std::memcpy(to + kTimeBytes + kDayBytes, &moment.offset_minutes, kOffsetBytes);
  }
};

// Calls `use` with the one of the above that a type other than text and bytes has.
void WithNativeValue(TdsType type, const auto& use) {
  switch (type) {
    case TdsType::kBit:
      return use(NativeBit());
    case TdsType::kTinyint:
      return use(NativePlain<1>());
    case TdsType::kSmallint:
      return use(NativePlain<2>());
    case TdsType::kInt:
    case TdsType::kReal:
    case TdsType::kSmallmoney:
      return use(NativePlain<4>());
    case TdsType::kGuid:
      return use(NativePlain<16>());
    case TdsType::kDecimal:
      return use(NativeDecimal());
    case TdsType::kDatetime:
      return use(NativeDatetime());
    case TdsType::kSmalldatetime:
      return use(NativeSmalldatetime());
    case TdsType::kDate:
      return use(NativeMoment<0, 3>());
    case TdsType::kTime:
      return use(NativeMoment<5, 0>());
    case TdsType::kDatetime2:
      return use(NativeMoment<5, 3>());
    case TdsType::kDatetimeoffset:
      return use(NativeMoment<5, 3, 2>());
    default:
      return use(NativePlain<8>());
  }
}

}  // namespace penstock
