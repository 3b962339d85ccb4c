#include "format/parquet/value_decoder.h"

#include <arrow/util/float16.h>
#include <parquet/column_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <functional>
#include <limits>

#include "core/calendar.h"
#include "core/infinity.h"
#include "core/number.h"
#include "core/text.h"
#include "format/common/spelling.h"

namespace penstock {
namespace {

using parquet::LogicalType;
using Physical = parquet::Type;
using ReaderPointer = std::shared_ptr<parquet::ColumnReader>;
using DecoderPointer = std::unique_ptr<ValueDecoder>;

// Holds the window, as libparquet gives it.
template <class Stored>
class WindowDecoder : public ValueDecoder {
 public:
  using Raw = Stored::c_type;
  using ToValue = std::function<Value(const Raw&, std::string&)>;

  WindowDecoder(ReaderPointer reader, ToValue to_value) : reader_(std::move(reader)), to_value_(std::move(to_value)) {}

  Window Read(size_t max_levels, int16_t* definitions, int16_t* repetitions) final {
    window_.Resize(max_levels * sizeof(Raw));
    int64_t values = 0;
    const int64_t levels = static_cast<parquet::TypedColumnReader<Stored>&>(*reader_).ReadBatch(
        static_cast<int64_t>(max_levels), definitions, repetitions, window_.as<Raw>().data(), &values);
    return {static_cast<size_t>(levels), static_cast<size_t>(values)};
  }

  size_t Bytes(size_t, size_t) const override { return 0; }
  Value At(size_t index, std::string& scratch) const final { return to_value_(raw()[index], scratch); }

 protected:
  const Raw* raw() const { return window_.as<Raw>().data(); }

 private:
  ReaderPointer reader_;
  ToValue to_value_;
  Buffer window_;
};

// Moves the first `count` slots to the rows that are valid, from the back, until no NULL is left before them. A NULL
// gets zero, or as an end offset that of the row before. NULLs are unpredictable, so nothing branches on them.
template <bool kOffsets, class Slot>
void Spread(std::span<const uint8_t> valid, size_t count, Slot* slots, uint8_t* flags) {
  for (size_t row = valid.size(); row > count;) {
    const uint8_t flag = valid[--row];
    flags[row] = flag;
    if constexpr (kOffsets) {
      slots[row] = (slots - 1)[count];
    } else {
      static constexpr Slot kZero{};
      slots[row] = *std::array<const Slot*, 2>{&kZero, slots + count - flag}[flag];
    }
    count -= flag;
  }
}

// For types of a fixed width. `narrow(raw, slot)` sets the slot, and returns whether that holds the value.
template <class Stored, class Slot, class Narrow>
class FixedDecoder final : public WindowDecoder<Stored> {
 public:
  FixedDecoder(ReaderPointer reader, Narrow narrow, WindowDecoder<Stored>::ToValue to_value)
      : WindowDecoder<Stored>(std::move(reader), std::move(to_value)), narrow_(narrow) {}

  bool Store(size_t first, size_t count, std::span<const uint8_t> valid, Vector& out) override {
    const auto [slots, flags] = out.Prepare<Slot>(valid.size());
    const auto* const from = this->raw() + first;
    const Narrow narrow = narrow_;
    unsigned misfits = 0;
    for (size_t i = 0; i < count; ++i) misfits |= narrow(from[i], slots[i]) ? 0 : 1;
    if (misfits != 0) return false;
    out.Added(valid.size(), valid.size() - count);
    Spread<false>(valid, count, slots, flags);
    return true;
  }

 private:
  Narrow narrow_;
};

template <class Stored, class Slot, class Narrow>
DecoderPointer Fixed(ReaderPointer reader, Narrow narrow, typename WindowDecoder<Stored>::ToValue to_value) {
  return std::make_unique<FixedDecoder<Stored, Slot, Narrow>>(std::move(reader), narrow, std::move(to_value));
}

// The bytes of either kind of byte array.
struct ViewOf {
  size_t fixed_length;

  explicit ViewOf(const ReaderPointer& reader) : fixed_length(reader->descr()->type_length()) {}
  std::string_view operator()(const parquet::ByteArray& raw) const {
    return {reinterpret_cast<const char*>(raw.ptr), raw.len};
  }
  std::string_view operator()(const parquet::FixedLenByteArray& raw) const {
    return {reinterpret_cast<const char*>(raw.ptr), fixed_length};
  }
};

template <class Stored>
class BytesDecoder final : public WindowDecoder<Stored> {
 public:
  BytesDecoder(const ReaderPointer& reader, bool text)
      : WindowDecoder<Stored>(reader,
                              [view = ViewOf(reader), text](const auto& raw, std::string&) {
                                return text ? Value::Text(view(raw)) : Value::Bytes(view(raw));
                              }),
        view_(reader) {}

  size_t Bytes(size_t first, size_t count) const override {
    size_t bytes = 0;
    for (const auto& raw : std::span(this->raw() + first, count)) bytes += view_(raw).size();
    return bytes;
  }

  bool Store(size_t first, size_t count, std::span<const uint8_t> valid, Vector& out) override {
    const auto* from = this->raw() + first;
    const ViewOf view = view_;

    const auto [ends, flags] = out.Prepare<uint32_t>(valid.size());
    char* to = out.bytes().Extend(Bytes(first, count));
    const char* const start = out.bytes().data();
    for (size_t i = 0; i < count; ++i) {
      const std::string_view bytes = view(from[i]);
      Copy(to, bytes.data(), bytes.size());
      to += bytes.size();
      ends[i] = static_cast<uint32_t>(to - start);
    }
    Spread<true>(valid, count, ends, flags);
    out.Added(valid.size(), valid.size() - count);
    return true;
  }

 private:
  ViewOf view_;
};

// For types that become text.
template <class Stored>
class SpellingDecoder final : public WindowDecoder<Stored> {
 public:
  template <class Spell>
  SpellingDecoder(ReaderPointer reader, Spell spell)
      : WindowDecoder<Stored>(std::move(reader), [spell](const auto& raw, std::string& scratch) {
          return Value::Text(scratch = spell(raw));
        }) {}

  bool Store(size_t first, size_t, std::span<const uint8_t> valid, Vector& out) override {
    std::string scratch;
    for (const uint8_t flag : valid) flag != 0 ? out.AppendString(this->At(first++, scratch).text) : out.AppendNull();
    return true;
  }
};

constexpr auto kAsItIs = [](auto raw, auto& slot) {
  slot = raw;
  return true;
};

template <class Number>
auto Within(Number least, Number most) {
  return [=](auto raw, auto& slot) {
    slot = static_cast<std::remove_reference_t<decltype(slot)>>(raw);
    return (raw >= least) & (raw <= most);
  };
}

int64_t NanosPer(LogicalType::TimeUnit::unit unit) {
  if (unit == LogicalType::TimeUnit::NANOS) return 1;
  return unit == LogicalType::TimeUnit::MICROS ? 1'000 : 1'000'000;
}

DecoderPointer DecodeInteger(const ReaderPointer& reader, const Type& type, bool is_signed) {
  const auto to_value = [](auto raw, std::string&) { return Value::Integer(raw); };
  if (reader->type() == Physical::INT64) {
    if (is_signed) return Fixed<parquet::Int64Type, int64_t>(reader, kAsItIs, to_value);
    return Fixed<parquet::Int64Type, Int128>(
        reader, [](int64_t raw, Int128& slot) { return kAsItIs(static_cast<uint64_t>(raw), slot); },
        [](int64_t raw, std::string& text) {
          return Value::Number(text = std::to_string(static_cast<uint64_t>(raw)));
        });
  }
  if (type.id == TypeId::kInt64) {
    return Fixed<parquet::Int32Type, int64_t>(
        reader, [](int32_t raw, int64_t& slot) { return kAsItIs(static_cast<uint32_t>(raw), slot); },
        [](int32_t raw, std::string&) { return Value::Integer(static_cast<uint32_t>(raw)); });
  }
  const int32_t most = type.id == TypeId::kInt32 ? INT32_MAX : (type.id == TypeId::kInt16 ? INT16_MAX : INT8_MAX);
  return Fixed<parquet::Int32Type, int32_t>(reader, Within(-most - 1, most), to_value);
}

template <class Stored, class Slot>
DecoderPointer DecodeDecimalInto(const ReaderPointer& reader, const Type& type) {
  using Raw = Stored::c_type;
  const int scale = reader->descr()->type_scale();
  const auto most = static_cast<Slot>(kPowersOfTen[type.precision] - 1);
  const auto within = Within<Slot>(-most, most);
  if constexpr (std::is_integral_v<Raw>) {
    return Fixed<Stored, Slot>(
        reader, within, [=](Raw raw, std::string& text) { return Value::Number(text = FormatDecimal(raw, scale)); });
  } else {
    const ViewOf view(reader);
    return Fixed<Stored, Slot>(
        reader,
        [=, same_scale = scale == type.scale](const Raw& raw, Slot& slot) {
          const std::optional<Int128> number = FromBigEndian(view(raw));
          return same_scale && number && within(*number, slot);
        },
        [=](const Raw& raw, std::string& text) {
          const std::optional<Int128> number = scale <= kMaxDecimalDigits ? FromBigEndian(view(raw)) : std::nullopt;
          return Value::Number(text = number ? FormatDecimal(*number, scale) : SpellDecimal(view(raw), scale));
        });
  }
}

template <class Stored>
DecoderPointer DecodeDecimalFrom(const ReaderPointer& reader, const Type& type) {
  if (type.storage() == Storage::kInt32) return DecodeDecimalInto<Stored, int32_t>(reader, type);
  if (type.storage() == Storage::kInt64) return DecodeDecimalInto<Stored, int64_t>(reader, type);
  return DecodeDecimalInto<Stored, Int128>(reader, type);
}

DecoderPointer DecodeDecimal(const ReaderPointer& reader, const Type& type) {
  if (reader->type() == Physical::INT32) return DecodeDecimalFrom<parquet::Int32Type>(reader, type);
  if (reader->type() == Physical::INT64) return DecodeDecimalFrom<parquet::Int64Type>(reader, type);
  if (reader->type() == Physical::BYTE_ARRAY) return DecodeDecimalFrom<parquet::ByteArrayType>(reader, type);
  return DecodeDecimalFrom<parquet::FLBAType>(reader, type);
}

DecoderPointer DecodeDate(const ReaderPointer& reader, Calendar calendar) {
  const int32_t least = calendar == Calendar::kHybrid ? kFirstGregorianDay : 1 - INT32_MAX;
  return Fixed<parquet::Int32Type, int32_t>(reader, Within(least, INT32_MAX - 1), [=](int32_t raw, std::string& text) {
    const std::string_view infinity = SpellInfinity(raw);
    return Value::Text(infinity.empty() ? text = SpellDate(raw, calendar) : infinity);
  });
}

// Narrows microseconds that need no change.
auto PlainMicros(Calendar calendar) {
  return Within<int64_t>(calendar == Calendar::kHybrid ? kFirstGregorianDay * kMicrosPerDay : 1 - INT64_MAX,
                         INT64_MAX - 1);
}

// Nanoseconds within the day, then the Julian day.
DecoderPointer DecodeInt96(const ReaderPointer& reader, const Type& type, Calendar calendar, const char* zone) {
  const auto plain = PlainMicros(calendar);
  const auto micros = [](const parquet::Int96& raw) {
    const Int128 day = Int128{static_cast<int32_t>(raw.value[2])} - parquet::kJulianToUnixEpochDays;
    const Int128 sum = day * kMicrosPerDay + Load<int64_t>(&raw) / 1000;
    // Spark counts the Julian day's microseconds in 64 bits, which wrap round after the year 287000.
    return sum < INT64_MIN ? sum + (Int128{1} << 64) : sum;
  };
  const auto nanos = [=](const parquet::Int96& raw) { return micros(raw) * 1000 + Load<int64_t>(&raw) % 1000; };
  const auto to_value = [=](const parquet::Int96& raw, std::string& text) {
    return Value::Text(text = SpellTimestamp(nanos(raw), calendar) + zone);
  };
  if (type.id == TypeId::kTimestampNanos) {
    const auto narrow = [=](const parquet::Int96& raw, Int128& slot) {
      return plain(micros(raw), slot) && Load<int64_t>(&raw) >= 0 && kAsItIs(nanos(raw), slot);
    };
    return Fixed<parquet::Int96Type, Int128>(reader, narrow, to_value);
  }
  const auto narrow = [=](const parquet::Int96& raw, int64_t& slot) {
    return plain(micros(raw), slot) && Load<int64_t>(&raw) % 1000 == 0;
  };
  return Fixed<parquet::Int96Type, int64_t>(reader, narrow, to_value);
}

DecoderPointer DecodeTimestamp(const ReaderPointer& reader, const LogicalType& logical, const Type& type,
                               Calendar calendar) {
  const char* const zone = type.id == TypeId::kTimestampTz ? "Z" : "";
  if (reader->type() == Physical::INT96) return DecodeInt96(reader, type, calendar, zone);
  const int64_t unit = NanosPer(dynamic_cast<const parquet::TimestampLogicalType&>(logical).time_unit());
  const auto to_value = [=](int64_t raw, std::string& text) {
    // In nanoseconds those numbers are times in 1677 and 2262, which pandas uses.
    const std::string_view infinity = unit == 1 ? "" : SpellInfinity(raw);
    return Value::Text(infinity.empty() ? text = SpellTimestamp(Int128{raw} * unit, calendar) + zone : infinity);
  };
  const auto plain = PlainMicros(calendar);
  if (type.id == TypeId::kTimestampNanos) {
    const auto narrow = [=](int64_t raw, Int128& slot) {
      return (unit == 1 || plain(Int128{raw} * (unit / 1000), slot)) && kAsItIs(Int128{raw} * unit, slot);
    };
    return Fixed<parquet::Int64Type, Int128>(reader, narrow, to_value);
  }
  const auto decode = [&](auto narrow) { return Fixed<parquet::Int64Type, int64_t>(reader, narrow, to_value); };
  if (unit == 1'000) return decode(plain);
  if (unit > 1'000) return decode([=](int64_t raw, int64_t& slot) { return plain(Int128{raw} * 1000, slot); });
  return decode([](int64_t raw, int64_t& slot) { return kAsItIs(raw / 1000, slot) && raw % 1000 == 0; });
}

DecoderPointer DecodeFloat(const ReaderPointer& reader) {
  const auto to_value = [](float raw, std::string& text) { return Value::Real(raw, text = FormatReal(raw)); };
  if (reader->type() == Physical::FLOAT) return Fixed<parquet::FloatType, float>(reader, kAsItIs, to_value);
  const auto widen = [](const parquet::FLBA& raw) { return arrow::util::Float16::FromLittleEndian(raw.ptr).ToFloat(); };
  return Fixed<parquet::FLBAType, float>(
      reader, [=](const parquet::FLBA& raw, float& slot) { return kAsItIs(widen(raw), slot); },
      [=](const parquet::FLBA& raw, std::string& text) { return to_value(widen(raw), text); });
}

DecoderPointer DecodeBytes(const ReaderPointer& reader, const LogicalType& logical, const Type& type) {
  if (logical.is_time()) {
    const int64_t unit = NanosPer(dynamic_cast<const parquet::TimeLogicalType&>(logical).time_unit());
    const auto spell = [=](Int128 raw) { return SpellTime(raw * unit); };
    if (reader->type() == Physical::INT32) return std::make_unique<SpellingDecoder<parquet::Int32Type>>(reader, spell);
    return std::make_unique<SpellingDecoder<parquet::Int64Type>>(reader, spell);
  }
  if (logical.is_UUID() || logical.is_interval()) {
    return std::make_unique<SpellingDecoder<parquet::FLBAType>>(
        reader, [view = ViewOf(reader), spell = logical.is_UUID() ? SpellUuid : SpellInterval](
                    const parquet::FLBA& raw) { return spell(view(raw)); });
  }
  const bool text = type.id == TypeId::kString;
  if (reader->type() == Physical::BYTE_ARRAY)
    return std::make_unique<BytesDecoder<parquet::ByteArrayType>>(reader, text);
  return std::make_unique<BytesDecoder<parquet::FLBAType>>(reader, text);
}

// For the type that has only NULLs, which may annotate any physical type.
template <class Stored, class... Others>
DecoderPointer DecodeNulls(const ReaderPointer& reader) {
  if constexpr (sizeof...(Others) > 0) {
    if (reader->type() != Stored::type_num) return DecodeNulls<Others...>(reader);
  }
  return std::make_unique<SpellingDecoder<Stored>>(
      reader, [](const auto&) -> std::string { throw parquet::ParquetException("a column of NULLs has a value"); });
}

}  // namespace

std::unique_ptr<ValueDecoder> MakeValueDecoder(const std::shared_ptr<parquet::ColumnReader>& reader, const Type& type,
                                               Calendar calendar) {
  const LogicalType& logical = *reader->descr()->logical_type();
  if (logical.is_null()) {
    return DecodeNulls<parquet::Int32Type, parquet::BooleanType, parquet::Int64Type, parquet::Int96Type,
                       parquet::FloatType, parquet::DoubleType, parquet::ByteArrayType, parquet::FLBAType>(reader);
  }
  if (const auto* integer = dynamic_cast<const parquet::IntLogicalType*>(&logical)) {
    return DecodeInteger(reader, type, integer->is_signed());
  }
  switch (type.id) {
    case TypeId::kBoolean:
      return Fixed<parquet::BooleanType, uint8_t>(reader, kAsItIs,
                                                  [](bool raw, std::string&) { return Value::Boolean(raw); });
    case TypeId::kFloat:
      return DecodeFloat(reader);
    case TypeId::kDouble:
      return Fixed<parquet::DoubleType, double>(reader, kAsItIs,
                                                [](double raw, std::string&) { return Value::Real(raw); });
    case TypeId::kDecimal:
      return DecodeDecimal(reader, type);
    case TypeId::kDate:
      return DecodeDate(reader, calendar);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNanos:
      return DecodeTimestamp(reader, logical, type, calendar);
    case TypeId::kString:
    case TypeId::kBinary:
      return DecodeBytes(reader, logical, type);
    default:
      return DecodeInteger(reader, type, /*is_signed=*/true);
  }
}

}  // namespace penstock
