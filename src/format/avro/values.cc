#include "format/avro/values.h"

#include <utility>

#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"
#include "format/common/spelling.h"

namespace penstock {
namespace {

std::string SpellScaled(std::string_view big_endian, int64_t scale) {
  // The time that spelling takes grows with the square of the length.
  constexpr size_t kMaxBytes = 1024;
  constexpr int64_t kMaxPlainScale = 2500;
  if (big_endian.size() > kMaxBytes) {
    throw Error(ErrorKind::kData,
                Formatted("a decimal has {} bytes, and penstock reads at most {}", big_endian.size(), kMaxBytes));
  }
  if (scale < 0 || scale > kMaxPlainScale) return Formatted("{}e{}", SpellDecimal(big_endian, 0), -scale);
  const std::optional<Int128> number = scale <= kMaxDecimalDigits ? FromBigEndian(big_endian) : std::nullopt;
  return number ? FormatDecimal(*number, static_cast<int>(scale)) : SpellDecimal(big_endian, static_cast<int>(scale));
}

std::string SpellAvroDecimal(const AvroNode& node, const char*& at) {
  if (node.kind != AvroKind::kLong) return SpellScaled(TakeAvroBytes(node, at), node.scale);
  const int64_t big_endian = std::byteswap(TakeLong(at));
  return SpellScaled({reinterpret_cast<const char*>(&big_endian), sizeof big_endian}, node.scale);
}

// The bytes hold the digits, as bytes again, and then the scale.
std::string SpellBigDecimal(std::string_view bytes) {
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  if (const int64_t size = TakeLong(at); size > 0 && size < end - at) {
    const std::string_view digits(std::exchange(at, at + size), size);
    const int64_t scale = TakeLong(at);
    if (at == end && std::in_range<int32_t>(scale)) return SpellScaled(digits, scale);
  }
  throw Error(ErrorKind::kData, "it is damaged: " + Excerpt(bytes) + " is no big-decimal");
}

Int128 NanosIn(const TimeZone& zone, Int128 nanos) {
  const Int128 micros = FloorDivide(nanos, kNanosPerMicro);
  return nanos + (zone.ToLocal(micros) - micros) * kNanosPerMicro;
}

std::string SpellAvroTimestamp(const AvroReading& reading, Int128 nanos) {
  if (!reading.zone)
    return SpellTimestamp(nanos, reading.calendar) + (reading.type.id == TypeId::kTimestampTz ? "Z" : "");
  if (reading.old_zone_rules && nanos < Int128{kFirstDayOfJavaZones} * kNanosPerDay) {
    throw Error(ErrorKind::kData,
                Formatted("Hive converted {}Z from {} by Java's old rules, which penstock lacks before 1900",
                          SpellTimestamp(nanos, reading.calendar), reading.zone->name()))
        .WithHint("have Hive write it without hive.avro.timestamp.write.legacy.conversion.enabled");
  }
  return SpellTimestamp(NanosIn(*reading.zone, nanos), reading.calendar);
}

// A date is its midnight, and a time is on the first day of 1970, both in the zone that Sqoop ran in.
std::string SpellSqoopTime(const AvroReading& reading, Int128 nanos, const TimeZone& zone) {
  const Int128 local = NanosIn(zone, nanos);
  const auto day = static_cast<int64_t>(FloorDivide(local, kNanosPerDay));
  const bool date = reading.meaning == AvroMeaning::kSqoopDate;
  if (date && local % kNanosPerDay == 0) return SpellDate(day, reading.calendar);
  if (!date && day == 0) return SpellTime(local);
  throw Error(ErrorKind::kData,
              Formatted("Sqoop wrote a {} as {}Z, which is not one in {}", date ? "date" : "time of day",
                        SpellTimestamp(nanos, reading.calendar), zone.name()))
      .WithHint("name the zone that Sqoop ran in with --timezone");
}

Value TakeNested(const AvroReading& reading, int64_t tag, const char*& at, const TimeZone& zone, ValueArena& arena) {
  std::vector<Value> items;
  if (reading.meaning != AvroMeaning::kList) {
    for (size_t i = 0; i < reading.children.size(); ++i) {
      const bool stored = reading.meaning == AvroMeaning::kStruct || i == AvroMemberOf(reading, tag);
      items.push_back(Value::Text(reading.type.names[i]));
      items.push_back(stored ? TakeAvroValue(reading.children[i], at, zone, arena) : Value());
    }
    return Value::Object(arena.Keep(std::move(items)));
  }
  const bool map = reading.type.id == TypeId::kMap;
  for (int64_t count = 0; (count = TakeAvroRun(at)) != 0;) {
    for (; count > 0; --count) {
      for (const AvroReading& part : map ? reading.children.front().children : reading.children)
        items.push_back(TakeAvroValue(part, at, zone, arena));
    }
  }
  return map ? Value::Object(arena.Keep(std::move(items))) : Value::List(arena.Keep(std::move(items)));
}

}  // namespace

Value TakeAvroValue(const AvroReading& reading, const char*& at, const TimeZone& zone, ValueArena& arena) {
  const int64_t tag = TakeAvroTag(reading, at);
  if (tag == reading.null_tag) return {};
  const auto text = [&](std::string spelling) { return Value::Text(arena.Keep(std::move(spelling))); };
  const auto nanos = [&] { return Int128{TakeLong(at)} * reading.unit_nanos; };
  switch (reading.meaning) {
    case AvroMeaning::kNull:
      return {};
    case AvroMeaning::kBoolean:
      return Value::Boolean(*at++ != 0);
    case AvroMeaning::kInteger:
      return Value::Integer(TakeLong(at));
    case AvroMeaning::kFloat: {
      const auto real = TakeAvroFixed<float>(at);
      return Value::Real(real, arena.Keep(FormatReal(real)));
    }
    case AvroMeaning::kDouble:
      return Value::Real(TakeAvroFixed<double>(at));
    case AvroMeaning::kReals:
      return Value::Real(TakeAvroReal(reading, tag, at));
    case AvroMeaning::kBytes:
    case AvroMeaning::kTimestampText:
      return (reading.type.id == TypeId::kBinary ? Value::Bytes : Value::Text)(TakeAvroBytes(*reading.node, at));
    case AvroMeaning::kEnum:
      return Value::Text(reading.node->symbols[TakeSmallLong(at)]);
    case AvroMeaning::kDecimal:
      return Value::Number(arena.Keep(SpellAvroDecimal(*reading.node, at)));
    case AvroMeaning::kBigDecimal:
      return Value::Number(arena.Keep(SpellBigDecimal(TakeBytes(at))));
    case AvroMeaning::kDecimalText: {
      const std::string_view number = TakeBytes(at);
      return DecimalText::Parse(number) ? Value::Number(number) : Value::Text(number);
    }
    case AvroMeaning::kDate:
      return text(SpellDate(TakeLong(at), reading.calendar));
    case AvroMeaning::kTimestamp:
      return text(SpellAvroTimestamp(reading, nanos()));
    case AvroMeaning::kTime:
      return text(SpellTime(nanos()));
    case AvroMeaning::kSqoopDate:
    case AvroMeaning::kSqoopTime:
      return text(SpellSqoopTime(reading, nanos(), zone));
    case AvroMeaning::kUuid:
      return text(SpellUuid(TakeAvroBytes(*reading.node, at)));
    case AvroMeaning::kDuration:
      return text(SpellInterval(TakeAvroBytes(*reading.node, at)));
    case AvroMeaning::kList:
    case AvroMeaning::kStruct:
    case AvroMeaning::kMembers:
      return TakeNested(reading, tag, at, zone, arena);
  }
  std::unreachable();
}

}  // namespace penstock
