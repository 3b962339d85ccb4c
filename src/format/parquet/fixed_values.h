#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <type_traits>

#include "core/calendar.h"
#include "format/parquet/packing.h"
#include "format/parquet/value_encoder.h"

namespace penstock {

// A list of fixed-width values with its encodings. StringValues is its twin for strings.
template <class T>
class FixedValues {
 public:
  using Value = T;

  std::span<const T> span() const { return values_.as<T>(); }
  size_t size() const { return values_.size() / sizeof(T); }
  size_t bytes() const { return values_.size(); }
  T operator[](size_t i) const { return span()[i]; }
  void Push(T value) { values_.AppendValue(value); }
  void Truncate(size_t size) { values_.Resize(size * sizeof(T)); }

  static T At(const Vector& vector, size_t row) { return vector.values<T>()[row]; }

  void PushValid(const Vector& vector) {
    if (vector.null_count() == 0) return values_.Append(vector.values<T>(), vector.size() * sizeof(T));
    T* out = values_.Extend<T>(vector.size() - vector.null_count());
    const T* in = vector.values<T>();
    const uint8_t* valid = vector.valid();
    for (size_t row = 0, rows = vector.size(); row < rows; ++row) {
      *out = in[row];
      out += valid[row];
    }
  }

  // What a dictionary hashes and compares. Floats count by their bits, so -0.0 and each NaN stay as they are.
  using Key = std::conditional_t<sizeof(T) == 4, uint32_t, std::conditional_t<sizeof(T) == 8, uint64_t, UInt128>>;
  static Key KeyOf(T value) { return std::bit_cast<Key>(value); }
  static uint64_t Hash(Key key) {
    auto word = static_cast<uint64_t>(key);
    if constexpr (sizeof key > 8) word ^= static_cast<uint64_t>(key >> 64) * 0xC2B2AE3D27D4EB4F;
    word *= 0x9E3779B97F4A7C15;
    return (word ^ word >> 32) * 0xD6E8FEB86659FD93;
  }
  bool Confirm(size_t /*index*/, T /*value*/) const { return true; }

  class Bounds {
   public:
    void Include(const FixedValues& values) {
      T min = min_;
      T max = max_;
      bool nan = false;
      for (const T value : values.span()) {
        min = value < min ? value : min;
        max = value > max ? value : max;
        if constexpr (std::is_floating_point_v<T>) nan |= std::isnan(value);
      }
      min_ = min;
      max_ = max;
      has_nan_ |= nan;
    }

    std::optional<ChunkBounds> Encode(const LeafPlan& plan) const {
      // Readers disagree on where NaN sorts, and INT96 has no defined order.
      if (min_ > max_ || has_nan_ || plan.int96) return std::nullopt;
      const auto encode = [&](T value) {
        Buffer out;
        AppendPlain({&value, 1}, plan, out);
        return std::string(out.view());
      };
      return ChunkBounds{encode(min_ == 0 ? -T{0} : min_), encode(max_ == 0 ? T{0} : max_)};
    }

    bool SuitDeltas() const { return min_ <= max_ && SuitsDeltas(min_, max_); }

   private:
    using Limits = std::numeric_limits<T>;
    T min_ = Limits::has_infinity ? Limits::infinity() : Limits::max();
    T max_ = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    bool has_nan_ = false;
  };

  void EncodePlain(const LeafPlan& plan, Buffer& out) const { AppendPlain(span(), plan, out); }

  // The best encoding without a dictionary. `bounds` cover these values.
  PageEncoding Encode(const LeafPlan& plan, const Bounds& bounds, Buffer& out) const {
    if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
      if (plan.deltas && size() > 0 && bounds.SuitDeltas()) {
        EncodeDeltas(span(), out);
        return PageEncoding::kDeltas;
      }
    }
    EncodePlain(plan, out);
    return PageEncoding::kPlain;
  }

 private:
  static void AppendPlain(std::span<const T> values, const LeafPlan& plan, Buffer& out) {
    if constexpr (!std::is_floating_point_v<T>) {
      if (const int bytes = plan.big_endian_bytes; bytes > 0) {
        char* at = out.Extend(values.size() * bytes);
        for (const T value : values) {
          Put(at, std::byteswap(static_cast<UInt128>(Int128{value}) << (128 - 8 * bytes)));
          at += bytes;
        }
        return;
      }
      if (plan.int96) {
        constexpr int32_t kJulianDayOf1970 = 2'440'588;
        // Timestamps in 128 bits are nanoseconds.
        constexpr int64_t kPerDay = sizeof(T) == sizeof(Int128) ? kNanosPerDay : kMicrosPerDay;
        for (const T time : values) {
          const Int128 day = FloorDivide(time, kPerDay);
          out.AppendValue(static_cast<int64_t>(time - day * kPerDay) * (kNanosPerDay / kPerDay));
          out.AppendValue(static_cast<int32_t>(day + kJulianDayOf1970));
        }
        return;
      }
    }
    out.Append(values.data(), values.size_bytes());
  }

  Buffer values_;
};

}  // namespace penstock
