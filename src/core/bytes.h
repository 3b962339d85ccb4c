#pragma once

#include <bit>
#include <cstring>

namespace penstock {

static_assert(std::endian::native == std::endian::little, "penstock runs on little-endian machines only");

using Int128 = __int128;
using UInt128 = unsigned __int128;

// Reads and writes values at any alignment.
template <class T>
T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void Put(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
T LoadBigEndian(const void* from) {
  return std::byteswap(Load<T>(from));
}

// memcpy, without the call for short values.
inline void Copy(char* to, const char* from, size_t size) {
  const auto both_ends = [&]<size_t kBytes>() {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + size - kBytes, from + size - kBytes, kBytes);
  };
  if (size > 32) {
    std::memcpy(to, from, size);
  } else if (size >= 16) {
    both_ends.operator()<16>();
  } else if (size >= 8) {
    both_ends.operator()<8>();
  } else if (size >= 4) {
    both_ends.operator()<4>();
  } else if (size > 0) {
    both_ends.operator()<1>();
    to[size / 2] = from[size / 2];
  }
}

// Copies `size` bytes, and may read and write up to 32 bytes more: both sides need a Buffer's padding. For short
// values this avoids the branches on size that make memcpy slow.
inline void CopyPadded(char* to, const char* from, size_t size) {
  if (size <= 32) {
    std::memcpy(to, from, 32);
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace penstock
