#include "format/orc/integer_runs.h"

#include <algorithm>
#include <bit>

namespace penstock::orc {
namespace {

// Within this, no difference overflows and a base has at most seven bytes.
constexpr int64_t kModestValue = int64_t{1} << 54;

int CodeFor(uint64_t largest) { return WidthCode(std::bit_width(largest)); }

class RunEncoder {
 public:
  RunEncoder(Sign sign, char* out) : sign_(sign), out_(out) {}

  char* end() const { return out_; }

  void Encode(std::span<const int64_t> values) {
    const size_t count = values.size();
    if (std::memcmp(values.data(), values.data() + 1, (count - 1) * sizeof(int64_t)) == 0)
      return Repeat(values.front(), count);
    int64_t min = values.front();
    int64_t max = min;
    size_t rises = 0;
    size_t falls = 0;
    for (size_t i = 1; i < count; ++i) {
      min = std::min(min, values[i]);
      max = std::max(max, values[i]);
      rises += values[i] > values[i - 1] ? 1 : 0;
      falls += values[i] < values[i - 1] ? 1 : 0;
    }
    const int direct = CodeFor(Stored(min) | Stored(max));
    const bool modest = min >= (sign_ == Sign::kSigned ? -kModestValue : 0) && max < kModestValue;
    const int based = modest ? CodeFor(max - min) : direct;
    // A run of equal values takes a header and the value.
    if ((rises + falls + 1) * (24 + kWidths[direct]) * 2 < count * kWidths[based]) return Repeats(values);
    if (modest && (rises == 0 || falls == 0) && count > kLeastRepeat) return Deltas(values);
    constexpr size_t kBaseBits = 64;
    if ((kWidths[direct] - kWidths[based]) * count > kBaseBits) return FromBase(values, min, based);
    Direct(values, direct);
  }

 private:
  uint64_t Stored(int64_t value) const { return sign_ == Sign::kSigned ? Zigzag(value) : value; }

  void BigEndian(uint64_t value, size_t bytes) {
    Put(out_, std::byteswap(value << (64 - 8 * bytes)));
    out_ += bytes;
  }

  void Header(RunKind kind, int code, size_t count) {
    BigEndian(std::to_underlying(kind) << 14 | code << 9 | (count - 1), 2);
  }

  template <class Make>
  void Pack(size_t count, size_t width, Make value) {
    char* out = out_;
    uint64_t bits = 0;
    for (size_t i = 0, held = 0; i < count; ++i) {
      // The width is at most 56, so it fits beside the bits that are held over.
      bits = bits << width | value(i);
      held += width;
      Put(out, std::byteswap(bits << (64 - held)));
      out += held / 8;
      held %= 8;
    }
    out_ += (count * width + 7) / 8;
  }

  void Direct(std::span<const int64_t> values, int code) {
    Header(RunKind::kDirect, code, values.size());
    const size_t width = kWidths[code];
    if (width == 64) {
      for (const int64_t value : values) BigEndian(Stored(value), 8);
    } else if (sign_ == Sign::kSigned) {
      Pack(values.size(), width, [=](size_t i) { return Zigzag(values[i]); });
    } else {
      Pack(values.size(), width, [=](size_t i) { return values[i]; });
    }
  }

  void Repeat(int64_t value, size_t count) {
    constexpr size_t kMaxShortRepeat = 10;
    if (count < kLeastRepeat)
      return Direct(std::span<const int64_t>(std::array{value, value}).first(count), CodeFor(Stored(value)));
    if (count > kMaxShortRepeat) return Steps(value, 0, 0, count);
    const size_t bytes = (std::bit_width(Stored(value) | 1) + 7) / 8;
    BigEndian((bytes - 1) << 3 | (count - kLeastRepeat), 1);
    BigEndian(Stored(value), bytes);
  }

  static size_t CountEqual(std::span<const int64_t> values) {
    return std::ranges::find_if(values, [&](int64_t value) { return value != values.front(); }) - values.begin();
  }

  void Repeats(std::span<const int64_t> values) {
    for (size_t count = 0; !values.empty(); values = values.subspan(count)) {
      count = CountEqual(values);
      Repeat(values.front(), count);
    }
  }

  // The code 0 says that every step is like the first.
  void Steps(int64_t first, int64_t step, int code, size_t count) {
    Header(RunKind::kDelta, code, count);
    out_ = PutVarint(Zigzag(step), PutVarint(Stored(first), out_));
  }

  // For values that only rise, or only fall.
  void Deltas(std::span<const int64_t> values) {
    // The first step gives the direction, so it may not be zero.
    if (const size_t idle = CountEqual(values) - 1; idle > 0) {
      Repeat(values.front(), idle);
      values = values.subspan(idle);
    }
    const int64_t first_step = values[1] - values[0];
    const auto step = [=](size_t i) { return static_cast<uint64_t>(std::abs(values[i + 2] - values[i + 1])); };
    uint64_t bits = 0;
    uint64_t uneven = 0;
    for (size_t i = 0; i + 2 < values.size(); ++i) {
      bits |= step(i);
      uneven |= step(i) ^ std::abs(first_step);
    }
    const int code = uneven == 0 ? 0 : std::max(CodeFor(bits), 1);
    Steps(values.front(), first_step, code, values.size());
    if (code > 0) Pack(values.size() - 2, kWidths[code], step);
  }

  // Readers need at least one patch, so there is one of two bits that changes nothing.
  void FromBase(std::span<const int64_t> values, int64_t base, int code) {
    const auto magnitude = static_cast<uint64_t>(std::abs(base));
    const size_t bytes = std::bit_width(magnitude) / 8 + 1;
    Header(RunKind::kPatchedBase, code, values.size());
    BigEndian((bytes - 1) << 13 | 1, 2);
    BigEndian(magnitude | (base < 0 ? uint64_t{1} << (8 * bytes - 1) : 0), bytes);
    Pack(values.size(), kWidths[code], [=](size_t i) { return values[i] - base; });
    BigEndian(0, 1);
  }

  Sign sign_;
  char* out_;
};

}  // namespace

char* EncodeIntegerRuns(std::span<const int64_t> values, Sign sign, char* out) {
  RunEncoder encoder(sign, out);
  encoder.Encode(values);
  return encoder.end();
}

}  // namespace penstock::orc
