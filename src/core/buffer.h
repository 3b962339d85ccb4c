#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "core/bytes.h"

namespace penstock {

// Growable bytes that are never initialised or shrunk unasked. kPadding bytes past the capacity may always be read
// and overwritten once anything was reserved, so hot loops can work in whole words.
class Buffer {
 public:
  static constexpr size_t kPadding = 64;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { Swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(data_), size_ / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data_), size_ / sizeof(T)};
  }

  // Makes room for `bytes` more and returns where they start. The size stays; see Resize() and EndAt().
  char* Room(size_t bytes) {
    if (bytes >= capacity_ - size_) Grow(size_ + bytes);
    return data_ + size_;
  }
  void EndAt(const char* end) { size_ = static_cast<size_t>(end - data_); }
  void Resize(size_t bytes) {
    if (bytes >= capacity_) Grow(bytes);
    size_ = bytes;
  }

  // Adds `count` uninitialised values and returns the first.
  template <class T = char>
  T* Extend(size_t count) {
    char* start = Room(count * sizeof(T));
    size_ += count * sizeof(T);
    return reinterpret_cast<T*>(start);
  }
  void Append(const void* from, size_t bytes) {
    char* to = Extend(bytes);
    Copy(to, static_cast<const char*>(from), bytes);
  }
  void Append(std::string_view bytes) { Append(bytes.data(), bytes.size()); }
  template <class T>
  void AppendValue(T value) {
    Put(Extend(sizeof value), value);
  }

  void Clear() { size_ = 0; }

 private:
  void Grow(size_t bytes);
  void Swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace penstock
