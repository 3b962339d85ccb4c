#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/type.h"

namespace penstock {

// The values of one column, in memory that is kept from batch to batch. The layout is Arrow's, except that validity
// and booleans take a byte each. A NULL has a slot, which holds zero or is empty. Each field of a struct has a row for
// each of the struct's, which is NULL where the struct is. A map is a list of such structs.
class Vector {
 public:
  explicit Vector(Type type);

  const Type& type() const { return type_; }
  Storage storage() const { return storage_; }
  // The bytes of one slot: a value, or an offset for strings and lists.
  size_t slot_bytes() const { return slot_bytes_; }
  bool has_offsets() const { return storage_ >= Storage::kBytes; }
  size_t size() const { return size_; }
  size_t null_count() const { return null_count_; }

  // One byte for each row: 1, or 0 for NULL.
  const uint8_t* valid() const { return reinterpret_cast<const uint8_t*>(valid_.data()); }
  template <class T>
  const T* values() const {
    return reinterpret_cast<const T*>(slots_.data());
  }
  // size() + 1 positions in bytes() or child(), the first of them 0.
  const uint32_t* offsets() const { return values<uint32_t>(); }
  const Buffer& bytes() const { return bytes_; }
  std::string_view StringAt(size_t row) const {
    return {bytes_.data() + offsets()[row], offsets()[row + 1] - offsets()[row]};
  }
  const Vector& child(size_t field = 0) const { return children_[field]; }
  Vector& child(size_t field = 0) { return children_[field]; }
  std::span<const Vector> children() const { return children_; }

  // The value in `row`, which is not NULL, in the spelling that reads back as the same value. That of a nested value
  // is JSON.
  std::string Format(size_t row) const;

  void AppendNull() {
    const Tail<char> tail = Prepare<char>(1);
    const Int128 slot = has_offsets() ? offsets()[size_] : 0;
    Added(1, 1);
    *tail.valid = 0;
    Put(tail.slots, slot);  // The padding has room for the widest slot.
    if (storage_ == Storage::kStruct) AppendNullFields();
  }
  template <class T>
  void Append(T value) {
    Reserve(1);
    reinterpret_cast<T*>(slots_.data())[size_++] = value;
  }
  void AppendString(std::string_view value) {
    // The bytes go last, since storing them makes the compiler load every member again.
    char* const to = bytes_.Extend(value.size());
    EndValueAt(bytes_.size());
    Copy(to, value.data(), value.size());
  }
  // Ends a list or a map whose elements were appended to child().
  void EndList() { EndValueAt(child().size()); }
  // Ends a struct that has had a value appended to each field.
  void EndStruct() { Append<uint8_t>(0); }

  // Direct access for loops that add many rows: fill the slots, zero `valid` for each NULL, then call Added().
  // For strings and lists a slot is the value's end offset.
  template <class T>
  struct Tail {
    T* slots;
    uint8_t* valid;
  };
  template <class T>
  Tail<T> Prepare(size_t rows) {
    Reserve(rows);
    return {reinterpret_cast<T*>(slots_.data() + (size_ + (has_offsets() ? 1 : 0)) * slot_bytes_),
            reinterpret_cast<uint8_t*>(valid_.data()) + size_};
  }
  void Added(size_t rows, size_t nulls) {
    size_ += rows;
    null_count_ += nulls;
  }
  Buffer& bytes() { return bytes_; }

  void Clear();

 private:
  void Reserve(size_t rows) {
    if (size_ + rows > valid_.size()) Grow(size_ + rows);
  }
  void Grow(size_t rows);
  void AppendNullFields();
  void EndValueAt(size_t end) {
    Reserve(1);
    reinterpret_cast<uint32_t*>(slots_.data())[++size_] = static_cast<uint32_t>(end);
  }

  Storage storage_;
  size_t slot_bytes_;
  size_t size_ = 0;
  size_t null_count_ = 0;
  Buffer valid_;  // Its size is the capacity in rows. Bytes past size_ are always 1.
  Buffer slots_;
  Buffer bytes_;
  std::vector<Vector> children_;
  Type type_;
};

// Rows on their way from a source to a sink. The columns are of one length, and last until the call that received
// them returns.
struct Batch {
  std::vector<const Vector*> columns;

  size_t rows() const { return columns.front()->size(); }
};

// How large a batch is to grow. A batch may pass either limit by one read from the source.
struct BatchLimits {
  size_t rows = 8192;
  size_t bytes = size_t{256} << 10;
};

}  // namespace penstock
