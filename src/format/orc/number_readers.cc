#include <algorithm>

#include "core/formatted.h"
#include "core/number.h"
#include "format/orc/column_reader.h"

namespace penstock::orc {
namespace {

// Takes values from a run-length encoding into slots of type T. Those in the file must fit a Stored.
template <class Runs, class Stored, class T>
class RunColumnReader final : public ColumnReader {
 public:
  RunColumnReader(Stripe& stripe, size_t column, Runs& data) : ColumnReader(stripe, column), data_(&data) {}

 private:
  Survey ScanPresent(size_t count, const Type& /*type*/, size_t /*max_bytes*/) override {
    data_->Peek(count);
    return {};
  }

  void ReadPresent(Vector& /*out*/, Rows rows) override {
    const auto* values = data_->Take(rows.count);
    T* const slots = rows.as<T>();
    int64_t lost = 0;
    for (size_t i = 0; i < rows.count; ++i) {
      const auto value = static_cast<Stored>(values[i]);
      if constexpr (sizeof value < sizeof *values) lost |= value ^ values[i];
      slots[i] = value;  // NOLINT(bugprone-signed-char-misuse): it is a number.
    }
    if (lost != 0) ThrowDamaged("an integer is too large for its type");
    rows.Spread<T>();
  }

  Runs* data_;
};

template <class T>
class RealReader final : public ColumnReader {
 public:
  RealReader(Stripe& stripe, size_t column)
      : ColumnReader(stripe, column), data_(&stripe.Open(column, StreamKind::kData)) {}

 private:
  Survey ScanPresent(size_t count, const Type& /*type*/, size_t /*max_bytes*/) override {
    data_->Require(count * sizeof(T));
    return {};
  }

  void ReadPresent(Vector& /*out*/, Rows rows) override {
    const size_t bytes = rows.count * sizeof(T);
    std::memcpy(rows.slots, data_->Peek(bytes).data(), bytes);
    data_->Skip(bytes);
    rows.Spread<T>();
  }

  StreamReader* data_;
};

// The digits of decimals, each a varint.
class DigitsReader final : public Lookahead<Int128> {
 public:
  explicit DigitsReader(StreamReader& in) : in_(&in) {}

 private:
  void DecodeMore(size_t wanted) override {
    const size_t count = std::min(wanted, kMaxRun);
    std::string_view bytes = in_->Peek(count * kMaxVarintBytes<UInt128>);
    const size_t before = bytes.size();
    Int128* out = Extend(count);
    for (size_t i = 0; i < count; ++i) {
      // Nearly all end within eight bytes, and those are put together with no branch on their length.
      uint64_t word = Load<uint64_t>(bytes.data());
      const uint64_t ends = ~word & 0x8080808080808080;
      if (ends == 0 || bytes.size() < sizeof word) [[unlikely]] {
        out[i] = static_cast<Int128>(Unzigzag(TakeVarint<UInt128>(bytes)));
        continue;
      }
      bytes.remove_prefix(std::countr_zero(ends) / 8 + 1);
      word &= ends ^ (ends - 1);
      word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
      word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
      word = (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
      out[i] = static_cast<int64_t>(Unzigzag(word));
    }
    in_->Skip(before - bytes.size());
  }

  StreamReader* in_;
};

// Each value has its own scale. Java's writer leaves out trailing zeros.
class DecimalReader final : public ColumnReader {
 public:
  DecimalReader(Stripe& stripe, size_t column)
      : ColumnReader(stripe, column),
        digits_(stripe.Open(column, StreamKind::kData)),
        scales_(&stripe.OpenIntegers(column, StreamKind::kSecondary, Sign::kSigned)) {}

 private:
  // By how many places a value must move to the type's scale; more than its precision if that is the wrong way.
  static uint64_t Shift(int64_t scale, const Type& type) { return static_cast<uint64_t>(type.scale) - scale; }

  Survey ScanPresent(size_t count, const Type& type, size_t /*max_bytes*/) override {
    const Int128* digits = digits_.Peek(count);
    const int64_t* scales = scales_->Peek(count);
    const uint64_t precision = type.precision;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t shift = Shift(scales[i], type);
      if (shift > precision) return {.plain = false};
      const Int128 limit = kPowersOfTen[precision - shift];
      if (digits[i] >= limit || digits[i] <= -limit) return {.plain = false};
    }
    return {};
  }

  template <class T, class Unsigned>
  void ReadAs(const Type& type, Rows rows) {
    const Int128* digits = digits_.Take(rows.count);
    const int64_t* scales = scales_->Take(rows.count);
    T* const slots = rows.as<T>();
    for (size_t i = 0; i < rows.count; ++i) {
      const Int128 factor = kPowersOfTen[std::min<uint64_t>(Shift(scales[i], type), kMaxDecimalDigits)];
      slots[i] = static_cast<T>(static_cast<Unsigned>(digits[i]) * static_cast<Unsigned>(factor));
    }
    rows.Spread<T>();
  }

  void ReadPresent(Vector& out, Rows rows) override {
    if (out.storage() == Storage::kInt32) return ReadAs<int32_t, uint32_t>(out.type(), rows);
    if (out.storage() == Storage::kInt64) return ReadAs<int64_t, uint64_t>(out.type(), rows);
    ReadAs<Int128, UInt128>(out.type(), rows);
  }

  std::vector<Value> PresentValues(size_t count, const Type& /*type*/, ValueArena& arena) override {
    constexpr int64_t kMaxScale = 9999;
    const Int128* digits = digits_.Take(count);
    const int64_t* scales = scales_->Take(count);
    std::vector<Value> values(count);
    for (size_t i = 0; i < count; ++i) {
      const int64_t scale = scales[i];
      if (scale < -kMaxScale || scale > kMaxScale) ThrowDamaged(Formatted("a decimal has the scale {}", scale));
      const bool ordinary = scale >= 0 && scale <= kMaxDecimalDigits;
      values[i] = Value::Number(arena.Keep(ordinary ? FormatDecimal(digits[i], static_cast<int>(scale))
                                                    : Formatted("{}e{}", FormatDecimal(digits[i], 0), -scale)));
    }
    return values;
  }

  DigitsReader digits_;
  IntegerReader* scales_;
};

template <class Stored, class T, class Runs>
std::unique_ptr<ColumnReader> FromRuns(Stripe& stripe, size_t column, Runs& data) {
  return std::make_unique<RunColumnReader<Runs, Stored, T>>(stripe, column, data);
}

}  // namespace

std::unique_ptr<ColumnReader> MakeNumberReader(Stripe& stripe, size_t column) {
  const auto integers = [&]() -> IntegerReader& {
    return stripe.OpenIntegers(column, StreamKind::kData, Sign::kSigned);
  };
  switch (stripe.tail().nodes[column].kind) {
    case Kind::kBoolean:
      return FromRuns<uint8_t, uint8_t>(stripe, column, stripe.OpenBits(column, StreamKind::kData));
    case Kind::kByte:
      return FromRuns<int8_t, int32_t>(stripe, column, stripe.OpenBytes(column, StreamKind::kData));
    case Kind::kShort:
      return FromRuns<int16_t, int32_t>(stripe, column, integers());
    case Kind::kInt:
      return FromRuns<int32_t, int32_t>(stripe, column, integers());
    case Kind::kLong:
      return FromRuns<int64_t, int64_t>(stripe, column, integers());
    case Kind::kFloat:
      return std::make_unique<RealReader<float>>(stripe, column);
    case Kind::kDouble:
      return std::make_unique<RealReader<double>>(stripe, column);
    default:
      return std::make_unique<DecimalReader>(stripe, column);
  }
}

}  // namespace penstock::orc
