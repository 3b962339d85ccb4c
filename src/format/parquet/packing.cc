#include "format/parquet/packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace penstock {
namespace {

void AppendVarint(uint64_t value, Buffer& out) {
  char* at = out.Room(10);
  for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
  *at++ = static_cast<char>(value);
  out.EndAt(at);
}

void AppendZigZag(int64_t value, Buffer& out) {
  AppendVarint((static_cast<uint64_t>(value) << 1) ^ (value >> 63), out);
}

// Packs kStep values at a time, which together take at most 56 bits. Writes up to 8 bytes past the end.
template <int kStep, class T>
char* PackInSteps(const T* values, size_t count, int width, char* out) {
  uint64_t pending = 0;
  unsigned bits = 0;
  for (size_t i = 0; i < count; i += kStep) {
    uint64_t word = 0;
    for (int k = 0; k < kStep; ++k) word |= static_cast<uint64_t>(values[i + k]) << (k * width);
    pending |= word << bits;
    bits += kStep * width;
    Put(out, pending);
    out += bits / 8;
    pending >>= bits & ~7U;
    bits %= 8;
  }
  return out;
}

// Packs values of at most 56 bits, lowest bit first, and fills the last group of eight with zeros.
template <class T>
void Pack(const T* values, size_t count, int width, Buffer& out) {
  const size_t whole = count - count % 8;
  char* at = out.Room((count / 8 + 1) * width);
  if (sizeof(T) == 1 && width == 1) {
    // The multiplication gathers the low bit of each of eight bytes in the top one.
    for (size_t i = 0; i < whole; i += 8)
      *at++ = static_cast<char>(Load<uint64_t>(values + i) * 0x0102040810204080 >> 56);
  } else if (width <= 7) {
    at = PackInSteps<8>(values, whole, width, at);
  } else if (width <= 14) {
    at = PackInSteps<4>(values, whole, width, at);
  } else if (width <= 28) {
    at = PackInSteps<2>(values, whole, width, at);
  } else {
    at = PackInSteps<1>(values, whole, width, at);
  }
  if (whole < count) {
    std::array<T, 8> last{};
    std::copy(values + whole, values + count, last.begin());
    at = PackInSteps<1>(last.data(), last.size(), width, at);
  }
  out.EndAt(at);
}

template <class T>
void EncodeLiterals(const T* values, size_t count, int width, Buffer& out) {
  if (count == 0) return;
  AppendVarint((count + 7) / 8 << 1 | 1, out);
  Pack(values, count, width, out);
}

}  // namespace

void EncodeRun(uint32_t value, size_t count, int width, Buffer& out) {
  AppendVarint(count << 1, out);
  Put(out.Extend((width + 7) / 8), value);
}

template <class T>
void EncodeHybrid(std::span<const T> values, int width, Buffer& out) {
  // A run pays once it saves more than its own header and that of the literals after it. Runs are looked for only
  // where a group of eight starts, since literals come in whole groups.
  const size_t min_run = width >= 8 ? 8 : (width >= 3 ? 16 : 48);
  // Readers allocate for a whole stretch of literals at once.
  constexpr size_t kMaxLiterals = 4096;
  const T* literals = values.data();
  const T* const end = literals + values.size();
  for (const T* at = literals; end - at >= static_cast<ptrdiff_t>(min_run);) {
    const T* run_end = at;
    if (std::memcmp(at, at + 1, 7 * sizeof(T)) == 0) run_end = std::find_if(at + 8, end, [&](T v) { return v != *at; });
    if (static_cast<size_t>(run_end - at) >= min_run) {
      EncodeLiterals(literals, at - literals, width, out);
      EncodeRun(*at, run_end - at, width, out);
      literals = at = run_end;
    } else if (at += 8; at - literals == kMaxLiterals) {
      EncodeLiterals(literals, kMaxLiterals, width, out);
      literals = at;
    }
  }
  EncodeLiterals(literals, end - literals, width, out);
}

void EncodeBits(std::span<const uint8_t> values, Buffer& out) { Pack(values.data(), values.size(), 1, out); }

template <class T>
void EncodeDeltas(std::span<const T> values, Buffer& out) {
  constexpr size_t kBlock = 256;
  constexpr size_t kMiniblocks = 4;
  constexpr size_t kMiniblock = kBlock / kMiniblocks;
  AppendVarint(kBlock, out);
  AppendVarint(kMiniblocks, out);
  AppendVarint(values.size(), out);
  AppendZigZag(values.empty() ? 0 : values.front(), out);
  std::array<T, kBlock> deltas{};
  for (size_t start = 1; start < values.size(); start += kBlock) {
    const size_t count = std::min(kBlock, values.size() - start);
    T min = std::numeric_limits<T>::max();
    for (size_t i = 0; i < count; ++i) {
      deltas[i] = values[start + i] - values[start + i - 1];
      min = std::min(min, deltas[i]);
    }
    std::fill(deltas.begin() + count, deltas.end(), min);
    AppendZigZag(min, out);
    const size_t widths_at = out.size();
    out.AppendValue<uint32_t>(0);
    for (size_t m = 0; m * kMiniblock < count; ++m) {
      T* const miniblock = deltas.data() + m * kMiniblock;
      T all = 0;
      for (size_t i = 0; i < kMiniblock; ++i) all |= miniblock[i] -= min;
      const int width = std::bit_width(static_cast<uint64_t>(all));
      out.data()[widths_at + m] = static_cast<char>(width);
      if (width > 0) Pack(miniblock, kMiniblock, width, out);
    }
  }
}

template void EncodeHybrid(std::span<const uint8_t>, int, Buffer&);
template void EncodeHybrid(std::span<const uint32_t>, int, Buffer&);
template void EncodeDeltas(std::span<const int32_t>, Buffer&);
template void EncodeDeltas(std::span<const int64_t>, Buffer&);

}  // namespace penstock
