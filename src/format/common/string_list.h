#pragma once

#define XXH_INLINE_ALL
#ifdef __SANITIZE_ADDRESS__
#define XXH_NO_INLINE_HINTS 1  // The fuzzer is built with -Og, which cannot honour them.
#endif
#include <xxhash.h>

#include <array>
#include <string_view>

#include "core/batch.h"

namespace penstock {

// Strings, one after another, as a Dictionary holds them. Each must come from a Buffer, whose padding is read.
class StringList {
 public:
  using Value = std::string_view;

  StringList() { ends_.AppendValue<uint32_t>(0); }

  size_t size() const { return ends_.size() / sizeof(uint32_t) - 1; }
  size_t bytes() const { return bytes_.size() + size() * sizeof(uint32_t); }
  std::string_view operator[](size_t i) const { return {bytes_.data() + ends()[i], ends()[i + 1] - ends()[i]}; }
  void Push(std::string_view value) {
    CopyPadded(bytes_.Extend(value.size()), value.data(), value.size());
    ends_.AppendValue(static_cast<uint32_t>(bytes_.size()));
  }
  void Truncate(size_t size) {
    bytes_.Resize(ends()[size]);
    ends_.Resize((size + 1) * sizeof(uint32_t));
  }

  static std::string_view At(const Vector& vector, size_t row) { return vector.StringAt(row); }

  void PushValid(const Vector& vector);

  // What a dictionary hashes and compares: all of a string of up to 15 bytes, or else its hash.
  struct Key {
    uint64_t low = 0;
    uint64_t high = 0;
    bool operator==(const Key& other) const { return ((low ^ other.low) | (high ^ other.high)) == 0; }
  };
  static Key KeyOf(std::string_view value) {
    const size_t size = value.size();
    if (size > kMaxInlineBytes) return {XXH3_64bits(value.data(), size), ~uint64_t{0}};
    const char* mask = kMasks.data() + 16 - size;
    return {Load<uint64_t>(value.data()) & Load<uint64_t>(mask),
            (Load<uint64_t>(value.data() + 8) & Load<uint64_t>(mask + 8)) | size << 56};
  }
  static uint64_t Hash(Key key) {
    const uint64_t word = key.low * 0x9E3779B97F4A7C15 + key.high * 0xC2B2AE3D27D4EB4F;
    return (word ^ word >> 32) * 0xD6E8FEB86659FD93;
  }
  bool Confirm(size_t index, std::string_view value) const {
    return value.size() <= kMaxInlineBytes || (*this)[index] == value;
  }

 protected:
  const uint32_t* ends() const { return ends_.as<uint32_t>().data(); }
  std::string_view joined() const { return bytes_.view(); }

 private:
  static constexpr size_t kMaxInlineBytes = 15;
  // Sixteen bytes of ones, then sixteen of zeros.
  static constexpr auto kMasks = [] {
    std::array<char, 32> masks{};
    for (size_t i = 0; i < 16; ++i) masks[i] = '\xff';
    return masks;
  }();

  Buffer ends_;
  Buffer bytes_;
};

}  // namespace penstock
