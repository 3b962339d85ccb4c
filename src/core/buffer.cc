#include "core/buffer.h"

#include <algorithm>
#include <new>

namespace penstock {

void Buffer::Grow(size_t bytes) {
  const size_t capacity = std::max(bytes + 1, capacity_ + capacity_ / 2);
  void* grown = std::realloc(data_, capacity + kPadding);
  if (grown == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(grown);
  capacity_ = capacity;
}

}  // namespace penstock
