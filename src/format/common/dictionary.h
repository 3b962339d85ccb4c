#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/batch.h"

namespace penstock {

// Numbers distinct values in the order of their first appearance. `Values` is StringList, or has the same members.
template <class Values>
class Dictionary {
 public:
  // The table is kept very sparse up to about that size.
  explicit Dictionary(size_t sparse_bytes = SIZE_MAX)
      : sparse_slots_(std::bit_floor(std::clamp<size_t>(sparse_bytes / sizeof(Slot), 256, 8192))) {
    Clear();
  }

  const Values& values() const { return values_; }
  size_t size() const { return values_.size(); }
  size_t table_bytes() const { return slots_.size() * sizeof(Slot); }

  // Writes the number of each value that is not NULL. `rows` lists their rows, or is null if no value is NULL.
  void Index(const Vector& vector, const uint32_t* rows, size_t count, uint32_t* out) {
    for (size_t i = 0; i < count;) {
      // Copies, since the stores through `out` could otherwise change them for all the compiler knows.
      const Slot* const slots = slots_.data();
      const size_t mask = slots_.size() - 1;
      const int shift = shift_;
      for (; i < count; ++i) {
        const typename Values::Value value = Values::At(vector, rows == nullptr ? i : rows[i]);
        const Key key = Values::KeyOf(value);
        size_t at = Values::Hash(key) >> shift;
        while (slots[at].index != kFree && !(slots[at].key == key && values_.Confirm(slots[at].index, value))) {
          at = (at + 1) & mask;
        }
        if (slots[at].index == kFree) {
          out[i++] = Insert(at, key, value);
          break;
        }
        out[i] = slots[at].index;
      }
    }
  }

  // Keeps the first `size` values. Index() may not be called again before Clear().
  void Freeze(size_t size) {
    values_.Truncate(size);
    slots_ = std::vector<Slot>();
  }

  void Clear() {
    // The next chunk will most likely need as large a table.
    const size_t capacity = std::clamp<size_t>(slots_.size(), 256, sparse_slots_);
    values_ = Values();
    slots_.clear();
    Rehash(capacity);
  }

 private:
  using Key = typename Values::Key;
  static constexpr uint32_t kFree = ~uint32_t{0};
  struct Slot {
    Key key{};
    uint32_t index = kFree;
  };

  [[gnu::noinline]] uint32_t Insert(size_t at, Key key, typename Values::Value value) {
    const auto index = static_cast<uint32_t>(size());
    slots_[at] = {key, index};
    values_.Push(value);
    // Each collision is a mispredicted branch for every later occurrence, so small tables are kept very sparse.
    if (size() * (slots_.size() < sparse_slots_ ? 8 : 2) > slots_.size()) Rehash(slots_.size() * 2);
    return index;
  }

  void Rehash(size_t capacity) {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(capacity));
    shift_ = std::countl_zero(capacity) + 1;
    for (const Slot& slot : old) {
      if (slot.index == kFree) continue;
      size_t at = Values::Hash(slot.key) >> shift_;
      while (slots_[at].index != kFree) at = (at + 1) & (capacity - 1);
      slots_[at] = slot;
    }
  }

  size_t sparse_slots_;
  Values values_;
  std::vector<Slot> slots_;
  int shift_ = 0;
};

}  // namespace penstock
