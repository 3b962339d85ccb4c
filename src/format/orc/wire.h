#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/bytes.h"
#include "core/error.h"

// The numbers and small encodings that ORC's specification fixes.
namespace penstock::orc {

inline constexpr std::string_view kMagic = "ORC";
inline constexpr std::string_view kSchemaKey = "penstock.schema";
inline constexpr std::string_view kSoftware = "penstock ";
// The attribute of a type by which Spark says what it means.
inline constexpr std::string_view kSparkTypeKey = "spark.sql.catalyst.type";

inline constexpr int64_t kEpochSeconds = 1'420'070'400;  // Timestamps count from 2015-01-01.
inline constexpr int64_t kNanosInSecond = 1'000'000'000;
inline constexpr int64_t kNanosInMilli = 1'000'000;

enum class Kind : uint8_t {
  kBoolean,
  kByte,
  kShort,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kString,
  kBinary,
  kTimestamp,
  kList,
  kMap,
  kStruct,
  kUnion,
  kDecimal,
  kDate,
  kVarchar,
  kChar,
  kInstant,
  kUnknown,
};

enum class StreamKind : uint8_t {
  kPresent = 0,
  kData = 1,
  kLength = 2,
  kDictionary = 3,
  kSecondary = 5,
  kRowIndex = 6
};
enum class ColumnEncoding : uint8_t { kDirect, kDictionary, kDirectV2, kDictionaryV2 };
enum class CalendarKind : uint8_t { kUnstated, kHybrid, kGregorian };

// The fields of the Protocol Buffers messages.
// clang-format off
struct PostScriptField { enum : uint16_t { kFooterBytes = 1, kCodec, kChunkBytes, kVersion, kMetadataBytes, kWriterVersion, kMagic = 8000 }; };
struct FooterField { enum : uint8_t { kHeaderBytes = 1, kContentBytes, kStripes, kTypes, kUserItems, kRows, kStatistics, kIndexStride, kWriter, kEncryption, kCalendar, kSoftware }; };
struct StripeField { enum : uint8_t { kOffset = 1, kIndexBytes, kDataBytes, kFooterBytes, kRows }; };
struct TypeField { enum : uint8_t { kKind = 1, kChildren, kNames, kLength, kPrecision, kScale, kAttributes }; };
struct PairField { enum : uint8_t { kKey = 1, kValue }; };
struct StripeFooterField { enum : uint8_t { kStreams = 1, kEncodings, kZone }; };
struct StreamField { enum : uint8_t { kKind = 1, kColumn, kBytes }; };
struct EncodingField { enum : uint8_t { kKind = 1, kDictionarySize }; };
struct IndexEntryField { enum : uint8_t { kPositions = 1, kStatistics }; };
// clang-format on
inline constexpr int kOnlyField = 1;  // Of a message that is just a list.

// Integer runs of version 2.
enum class RunKind : uint8_t { kShortRepeat, kDirect, kPatchedBase, kDelta };
inline constexpr size_t kMaxRun = 512;
inline constexpr size_t kLeastRepeat = 3;
enum class Sign : uint8_t { kUnsigned, kSigned };
// The bits of a packed value, by the code in its run's header.
inline constexpr std::array<uint8_t, 32> kWidths = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                                    17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};
// The code of the least width that has so many bits, which are at most 64.
constexpr int WidthCode(int bits) {
  if (bits <= 24) return bits > 0 ? bits - 1 : 0;
  return bits <= 32 ? 24 + (bits - 25) / 2 : 28 + (bits - 33) / 8;
}

inline uint64_t Zigzag(int64_t value) { return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63); }
inline UInt128 Zigzag(Int128 value) { return static_cast<UInt128>(value) << 1 ^ static_cast<UInt128>(value >> 127); }
template <class Unsigned>
Unsigned Unzigzag(Unsigned value) {
  return value >> 1 ^ (0 - (value & 1));
}

[[noreturn]] inline void ThrowDamaged(const std::string& how) {
  throw Error(ErrorKind::kData, "it is a damaged ORC file: " + how);
}

template <class Unsigned>
inline constexpr size_t kMaxVarintBytes = (sizeof(Unsigned) * 8 + 6) / 7;

template <class Unsigned>
char* PutVarint(Unsigned value, char* to) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

template <class Unsigned = uint64_t>
Unsigned TakeVarint(std::string_view& bytes) {
  constexpr size_t kBits = sizeof(Unsigned) * 8;
  Unsigned value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    if (i == kBits / 7 && byte >> kBits % 7 != 0) ThrowDamaged("a number is too long");
    value |= Unsigned{byte & 0x7FU} << 7 * i;
    if (byte >= 0x80) continue;
    bytes.remove_prefix(i + 1);
    return value;
  }
  ThrowDamaged("a number is cut short");
}

}  // namespace penstock::orc
