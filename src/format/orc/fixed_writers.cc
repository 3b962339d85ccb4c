#include <algorithm>
#include <cmath>

#include "core/calendar.h"
#include "core/formatted.h"
#include "format/orc/column_writer.h"

namespace penstock::orc {
namespace {

template <class T>
void IncludeIntegers(const T* values, std::span<const uint32_t> rows, OrcStatistics& group) {
  T min = values[rows.front()];
  T max = min;
  std::conditional_t<sizeof(T) <= 4, int64_t, Int128> sum = 0;
  for (const uint32_t row : rows) {
    min = std::min(min, values[row]);
    max = std::max(max, values[row]);
    if constexpr (sizeof(T) < sizeof sum) sum += values[row];
  }
  group.Widen(min, max);
  group.sum += sum;
}

// A column with one stream.
template <class Stream>
class SimpleWriter : public ColumnWriter {
 public:
  template <class... More>
  SimpleWriter(StripeContext& context, const Type& type, More... more)
      : ColumnWriter(context, type), data_(context.store, StreamKind::kData, more...) {}

 protected:
  Stream& data() { return data_; }

 private:
  std::vector<StreamWriter*> Streams() final { return {&data_}; }
  size_t held_bytes() const final { return data_.open_bytes(); }

  Stream data_;
};

class BooleanWriter final : public SimpleWriter<BitWriter> {
 public:
  using SimpleWriter::SimpleWriter;

 private:
  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) override {
    IncludeIntegers(values.values<uint8_t>(), rows, group);
    data().AddBits(values.values<uint8_t>(), rows);
  }
};

// For dates too.
template <class T, class Stream>
class WholeNumberWriter final : public SimpleWriter<Stream> {
 public:
  using SimpleWriter<Stream>::SimpleWriter;

 private:
  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) override {
    const T* numbers = values.values<T>();
    IncludeIntegers(numbers, rows, group);
    this->data().Add(rows.size(), [=](size_t i) { return numbers[rows[i]]; });
  }
};

template <class T>
class RealWriter final : public SimpleWriter<StreamWriter> {
 public:
  using SimpleWriter::SimpleWriter;

 private:
  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) override {
    const T* numbers = values.values<T>();
    char* out = data().Room(rows.size() * sizeof(T));
    double min = group.real_min;
    double max = group.real_max;
    double sum = 0;
    for (const uint32_t row : rows) {
      const T number = numbers[row];
      Put(out, number);
      out += sizeof number;
      min = std::min<double>(min, number);
      max = std::max<double>(max, number);
      sum += number;
    }
    data().EndAt(out);
    group.real_min = min;
    group.real_max = max;
    group.real_sum += sum;
    group.has_nan |=
        std::isnan(sum) && std::ranges::any_of(rows, [&](uint32_t row) { return std::isnan(numbers[row]); });
  }
};

// Writes a varint of up to eight bytes with no branch on its length.
char* PutDigits(int64_t digits, char* out) {
  uint64_t word = Zigzag(digits);
  if (word >> 56 != 0) return PutVarint(word, out);
  const int more_bytes = (std::bit_width(word | 1) - 1) * 37 >> 8;  // Divided by 7.
  word = (word & 0x000000000FFFFFFF) | (word & 0x00FFFFFFF0000000) << 4;
  word = (word & 0x00003FFF00003FFF) | (word & 0x0FFFC0000FFFC000) << 2;
  word = (word & 0x007F007F007F007F) | (word & 0x3F803F803F803F80) << 1;
  Put(out, word | (0x8080808080808080 & ((uint64_t{1} << 8 * more_bytes) - 1)));
  return out + more_bytes + 1;
}

template <class T>
class DecimalWriter final : public ColumnWriter {
 public:
  DecimalWriter(StripeContext& context, const Type& type)
      : ColumnWriter(context, type),
        digits_(context.store, StreamKind::kData),
        scales_(context.store, StreamKind::kSecondary, Sign::kSigned) {}

 private:
  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) override {
    const T* numbers = values.values<T>();
    IncludeIntegers(numbers, rows, group);
    char* out = digits_.Room(rows.size() * kMaxVarintBytes<T>);
    for (const uint32_t row : rows) {
      const auto narrow = static_cast<int64_t>(numbers[row]);
      out = narrow == numbers[row] ? PutDigits(narrow, out) : PutVarint(Zigzag(Int128{numbers[row]}), out);
    }
    digits_.EndAt(out);
    scales_.Add(rows.size(), [scale = type().scale](size_t) { return scale; });
  }
  std::vector<StreamWriter*> Streams() override { return {&digits_, &scales_}; }
  size_t held_bytes() const override { return digits_.open_bytes() + scales_.open_bytes(); }

  StreamWriter digits_;
  IntegerWriter scales_;
};

// T counts kPerSecond to the second.
template <class T, int64_t kPerSecond>
class TimestampWriter final : public ColumnWriter {
 public:
  TimestampWriter(StripeContext& context, const Type& type)
      : ColumnWriter(context, type),
        compat_(context.compat),
        seconds_(context.store, StreamKind::kData, Sign::kSigned),
        nanos_(context.store, StreamKind::kSecondary, Sign::kUnsigned) {}

 private:
  static constexpr int64_t kPerMilli = kPerSecond / 1000;
  static constexpr int64_t kNanosEach = kNanosInSecond / kPerSecond;

  // The low three bits say how many zeros are left off.
  static int64_t EncodeNanos(int64_t nanos) {
    if (nanos == 0 || nanos % 100 != 0) return nanos * 8;
    int zeros = 1;
    for (nanos /= 100; nanos % 10 == 0; nanos /= 10) ++zeros;
    return nanos * 8 + zeros;
  }

  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) override {
    const T* times = values.values<T>();
    OrcStatistics exact;
    IncludeIntegers(times, rows, exact);
    group.Widen(FloorDivide(exact.min, kPerMilli), -FloorDivide(-exact.max, kPerMilli));
    fractions_.resize(rows.size());
    seconds_.Add(rows.size(), [&](size_t i) {
      const T time = times[rows[i]];
      auto seconds = static_cast<int64_t>(time / kPerSecond);
      auto nanos = static_cast<int64_t>(time % kPerSecond) * kNanosEach;
      if (nanos < 0) MakePositive(seconds, nanos, values, rows[i]);
      fractions_[i] = EncodeNanos(nanos);
      return seconds - kEpochSeconds;
    });
    nanos_.Add(rows.size(), [fractions = fractions_.data()](size_t i) { return fractions[i]; });
  }

  // Readers take a second off a time that is stored as before 1970 and has a millisecond or more. So they cannot arrive
  // at most of the last second of 1969. It keeps its negative fraction, as Arrow writes it, and Java's readers fail.
  void MakePositive(int64_t& seconds, int64_t& nanos, const Vector& values, size_t row) const {
    const bool corrected = nanos + kNanosInSecond >= kNanosInMilli;
    if (seconds < 0 || !corrected) {
      nanos += kNanosInSecond;
      seconds -= corrected ? 0 : 1;
    } else if (compat_ == Compat::kHive) {
      throw Error(ErrorKind::kData, Formatted("Hive cannot read {} from ORC", values.Format(row)))
          .WithHint("use --format parquet, or --cast the column to string");
    }
  }

  std::vector<StreamWriter*> Streams() override { return {&seconds_, &nanos_}; }
  size_t held_bytes() const override { return seconds_.open_bytes() + nanos_.open_bytes(); }

  Compat compat_;
  IntegerWriter seconds_;
  IntegerWriter nanos_;
  std::vector<int64_t> fractions_;
};

}  // namespace

std::unique_ptr<ColumnWriter> MakeFixedWriter(StripeContext& context, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return std::make_unique<BooleanWriter>(context, type);
    case TypeId::kInt8:
      return std::make_unique<WholeNumberWriter<int32_t, ByteWriter>>(context, type);
    case TypeId::kInt64:
      return std::make_unique<WholeNumberWriter<int64_t, IntegerWriter>>(context, type, Sign::kSigned);
    case TypeId::kFloat:
      return std::make_unique<RealWriter<float>>(context, type);
    case TypeId::kDouble:
      return std::make_unique<RealWriter<double>>(context, type);
    case TypeId::kDecimal:
      if (type.storage() == Storage::kInt32) return std::make_unique<DecimalWriter<int32_t>>(context, type);
      if (type.storage() == Storage::kInt64) return std::make_unique<DecimalWriter<int64_t>>(context, type);
      return std::make_unique<DecimalWriter<Int128>>(context, type);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return std::make_unique<TimestampWriter<int64_t, kMicrosPerSecond>>(context, type);
    case TypeId::kTimestampNanos:
      return std::make_unique<TimestampWriter<Int128, kNanosInSecond>>(context, type);
    default:
      return std::make_unique<WholeNumberWriter<int32_t, IntegerWriter>>(context, type, Sign::kSigned);
  }
}

}  // namespace penstock::orc
