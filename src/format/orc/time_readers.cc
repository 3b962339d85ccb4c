#include <algorithm>

#include "core/calendar.h"
#include "format/common/spelling.h"
#include "format/orc/column_reader.h"
#include "format/orc/writer_zone.h"

namespace penstock::orc {
namespace {

// The largest number of days, and its negative, would stand for the infinities.
constexpr int64_t kLastDay = INT32_MAX - 1;
constexpr int64_t kLastSecond = INT64_MAX / kMicrosPerSecond - 1;

class DateReader final : public ColumnReader {
 public:
  DateReader(Stripe& stripe, size_t column)
      : ColumnReader(stripe, column),
        days_(&stripe.OpenIntegers(column, StreamKind::kData, Sign::kSigned)),
        calendar_(stripe.tail().calendar) {}

 private:
  Survey ScanPresent(size_t count, const Type& /*type*/, size_t /*max_bytes*/) override {
    const int64_t first = calendar_ == Calendar::kHybrid ? kFirstGregorianDay : -kLastDay;
    return {.plain = std::ranges::all_of(std::span(days_->Peek(count), count),
                                         [first](int64_t day) { return day >= first && day <= kLastDay; })};
  }

  void ReadPresent(Vector& /*out*/, Rows rows) override {
    std::copy_n(days_->Take(rows.count), rows.count, rows.as<int32_t>());
    rows.Spread<int32_t>();
  }

  std::vector<Value> PresentValues(size_t count, const Type& /*type*/, ValueArena& arena) override {
    std::vector<Value> values;
    for (const int64_t day : std::span(days_->Take(count), count)) {
      if (day < INT32_MIN || day > INT32_MAX) ThrowDamaged("a date is out of range");
      values.push_back(Value::Text(arena.Keep(SpellDate(day, calendar_))));
    }
    return values;
  }

  IntegerReader* days_;
  Calendar calendar_;
};

// What a clock showed.
struct Moment {
  int64_t seconds;  // Since 1970.
  int64_t nanos;    // From 0 to less than a second.
};

// ORC's own timestamps.
class MomentReader final : public Lookahead<Moment> {
 public:
  MomentReader(Stripe& stripe, size_t column, std::string_view zone)
      : seconds_(&stripe.OpenIntegers(column, StreamKind::kData, Sign::kSigned)),
        nanos_(&stripe.OpenIntegers(column, StreamKind::kSecondary, Sign::kUnsigned)),
        zone_(zone, stripe.tail().by_java) {}

 private:
  void DecodeMore(size_t wanted) override {
    // The low three bits of the nanoseconds say how many zeros were left off.
    static constexpr std::array<int64_t, 8> kFactors = {1,       100,       1000,       10'000,
                                                        100'000, 1'000'000, 10'000'000, 100'000'000};
    constexpr int64_t kMaxSeconds = int64_t{1} << 54;
    const int64_t* seconds = seconds_->Take(wanted);
    const int64_t* fractions = nanos_->Take(wanted);
    Moment* out = Extend(wanted);
    for (size_t i = 0; i < wanted; ++i) {
      int64_t nanos = 0;
      if (__builtin_mul_overflow(fractions[i] >> 3, kFactors[fractions[i] & 7], &nanos) || nanos <= -kNanosInSecond ||
          nanos >= kNanosInSecond || seconds[i] < -kMaxSeconds || seconds[i] > kMaxSeconds) {
        ThrowDamaged("a timestamp is out of range");
      }
      int64_t utc = seconds[i] + zone_.epoch();
      // Java's writer divides milliseconds towards zero, so before 1970 it stores the second above. Arrow's does too,
      // and lets the fraction be negative.
      if (nanos < 0 || (utc < 0 && nanos >= kNanosInMilli)) --utc;
      out[i] = {utc + zone_.OffsetAt(utc), nanos < 0 ? nanos + kNanosInSecond : nanos};
    }
  }

  IntegerReader* seconds_;
  IntegerReader* nanos_;
  WriterZone zone_;
};

// Spark's timestamps with no zone.
class MicrosReader final : public Lookahead<Moment> {
 public:
  MicrosReader(Stripe& stripe, size_t column)
      : micros_(&stripe.OpenIntegers(column, StreamKind::kData, Sign::kSigned)) {}

 private:
  void DecodeMore(size_t wanted) override {
    const int64_t* micros = micros_->Take(wanted);
    std::transform(micros, micros + wanted, Extend(wanted), [](int64_t time) {
      const int64_t rest = time % kMicrosPerSecond;
      return Moment{FloorDivide(time, kMicrosPerSecond), (rest < 0 ? rest + kMicrosPerSecond : rest) * kNanosPerMicro};
    });
  }

  IntegerReader* micros_;
};

class TimestampReader final : public ColumnReader {
 public:
  TimestampReader(Stripe& stripe, size_t column, std::unique_ptr<Lookahead<Moment>> moments, Calendar calendar)
      : ColumnReader(stripe, column), moments_(std::move(moments)), calendar_(calendar) {}

 private:
  static Int128 NanosOf(Moment time) { return Int128{time.seconds} * kNanosInSecond + time.nanos; }

  Survey ScanPresent(size_t count, const Type& type, size_t /*max_bytes*/) override {
    const int64_t first =
        calendar_ == Calendar::kHybrid ? kFirstGregorianDay * (kMicrosPerDay / kMicrosPerSecond) : -kLastSecond;
    const bool fine = type.id == TypeId::kTimestampNanos;
    return {.plain = std::ranges::all_of(std::span(moments_->Peek(count), count), [=](Moment time) {
              return time.seconds >= first && time.seconds <= kLastSecond && (fine || time.nanos % kNanosPerMicro == 0);
            })};
  }

  void ReadPresent(Vector& out, Rows rows) override {
    const std::span times(moments_->Take(rows.count), rows.count);
    if (out.storage() == Storage::kInt128) {
      std::ranges::transform(times, rows.as<Int128>(), NanosOf);
      return rows.Spread<Int128>();
    }
    std::ranges::transform(times, rows.as<uint64_t>(), [](Moment time) {
      return static_cast<uint64_t>(time.seconds) * kMicrosPerSecond +
             static_cast<uint64_t>(time.nanos) / kNanosPerMicro;
    });
    rows.Spread<int64_t>();
  }

  std::vector<Value> PresentValues(size_t count, const Type& type, ValueArena& arena) override {
    std::vector<Value> values;
    for (const Moment time : std::span(moments_->Take(count), count)) {
      values.push_back(Value::Text(
          arena.Keep(SpellTimestamp(NanosOf(time), calendar_) + (type.id == TypeId::kTimestampTz ? "Z" : ""))));
    }
    return values;
  }

  std::unique_ptr<Lookahead<Moment>> moments_;
  Calendar calendar_;
};

}  // namespace

std::unique_ptr<ColumnReader> MakeTimeReader(Stripe& stripe, size_t column) {
  const Node& node = stripe.tail().nodes[column];
  if (node.kind == Kind::kDate) return std::make_unique<DateReader>(stripe, column);
  if (node.is_spark_timestamp()) {
    return std::make_unique<TimestampReader>(stripe, column, std::make_unique<MicrosReader>(stripe, column),
                                             Calendar::kGregorian);
  }
  auto moments = std::make_unique<MomentReader>(stripe, column, node.kind == Kind::kInstant ? "UTC" : stripe.zone());
  return std::make_unique<TimestampReader>(stripe, column, std::move(moments), stripe.tail().calendar);
}

}  // namespace penstock::orc
